// One core's commands, whose rows get their places in scratch once it is known how long each is needed.
#pragma once

#include <cstdint>

#include "chain/cover.h"

namespace fortlift::aie::chain {

// A word in a buffer.
struct Spot {
  static constexpr int fixed = -1;  // the offset counts from the start of scratch, or of a packet
  int buffer;
  Index offset;

  Spot operator+(Index words) const { return {buffer, offset + words}; }
  bool operator==(const Spot& other) const { return buffer == other.buffer && offset == other.offset; }
};

struct Move {
  Index words;
  Spot from, to;
};

class Script {
 public:
  int add_buffer(Index words);
  // `kind` is take, give or move.
  void add_moves(int kind, const std::vector<Move>& moves);
  void add_call(int kernel, Index count, Index scalars, const std::vector<Spot>& rows,
                const std::vector<Index>& firsts);

  // Puts the buffers since the last call between those words of scratch, and says whether they fit.
  bool place_buffers(Index first, Index end);

  // Where a packet that begins with that command would have to end, and how many packets its commands take and give.
  std::pair<size_t, size_t> reach(size_t first, size_t most_transfers) const;
  void write_packet(size_t first, size_t end, std::uint16_t* packet) const;
  size_t commands() const { return starts_.size(); }

 private:
  struct Use {
    size_t half, command;
    int buffer;
  };
  void begin(Index header);
  void put(const Spot& spot);
  size_t end_of(size_t command) const { return command + 1 < starts_.size() ? starts_[command + 1] : halves_.size(); }
  int kind_of(size_t command) const;

  std::vector<std::uint16_t> halves_;
  std::vector<size_t> starts_;
  std::vector<Index> buffer_words_;
  std::vector<Use> uses_;
};

}  // namespace fortlift::aie::chain
