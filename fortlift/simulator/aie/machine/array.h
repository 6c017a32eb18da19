// A loaded design: its memory, cores and streams, and the scheduler that runs them.
//
// An actor runs only when the host's wait for a token cannot end without it. So a task has ended only if the
// instruction stream has made sure of that, and no design passes by luck of timing. Each actor waits for exactly one
// other, so a chain of waits that closes or ends is a deadlock, and is its explanation too. Times are carried by the
// objects, and do not depend on the order in which actors run.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "core.h"
#include "stream.h"

namespace fortlift::simulator {

class Array {
 public:
  Array(std::shared_ptr<const Image> image, Usage& usage);
  ~Array();
  Array(const Array&) = delete;

  const Image& image() const { return *image_; }

  // Returns null if no FIFO uses that channel.
  Channel* shim_channel(uint32_t column, bool is_source, uint32_t number) const;

  // Returns null if the design has none there.
  const Core* core_at(const Tile& tile) const;

  void write_word(const Tile& tile, uint32_t address, uint32_t value, uint32_t mask);

  // Runs what must run for the channel to issue a token, and returns the token's time.
  int64_t take_token(Channel& channel);

  // Runs everything as far as it can go.
  void settle();

  bool has_tasks() const;

  // Fails unless the launch has left nothing behind for the next.
  void finish_launch();

  // Fails unless all transfers are over and all FIFOs empty, when `event` happens.
  void require_drained(const char* event) const;

 private:
  void allocate();
  void wake_cores();
  bool step(Actor& actor);
  [[noreturn]] void fail_deadlock(const Channel& channel) const;

  std::shared_ptr<const Image> image_;
  Usage& usage_;
  std::vector<char> memory_;
  std::vector<int64_t> stamps_;
  std::vector<Buffer> buffers_;
  std::vector<Ring> rings_;
  std::deque<Core> cores_;
  std::deque<Stream> streams_;
  std::vector<Actor*> actors_;
  std::vector<Channel*> shim_channels_;
  std::vector<Actor*> demanded_;
  bool has_new_parameters_ = false;
  uint64_t steps_ = 0;
  int64_t traffic_seen_ = -1;
};

}  // namespace fortlift::simulator
