// Turns the packets of a launch into transfers.
#pragma once

#include "staging.h"
#include "transfer.h"

namespace fortlift::aie {

// The staging buffer begins with scratch, which filler comes from and goes to. The staged windows follow.
constexpr Index scratch_words = chip::filler_bytes / word_bytes;

class Packer {
 public:
  explicit Packer(const Routes& routes) : routes_(routes) {}

  // One core's packet. Without a tile it is all filler.
  void add(Channel& channel, Index step, const Packet& packet, const Tile* tile);

  std::vector<StagedWindow> staged;
  Index staging_words = scratch_words;

 private:
  Index add_window(const Route& route, const Tile& tile);
  Index add_direct(const Route& route, const Tile& tile);
  void add_clipped(const Transfer& transfer);
  void add_filler(Index words);
  Index buffer_words(int buffer) const;

  const Routes& routes_;
  Channel* channel_ = nullptr;
  Index step_ = 0;
};

}  // namespace fortlift::aie
