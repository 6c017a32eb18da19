// The DMA channels at the ends of one FIFO, and the stream between them.
#pragma once

#include <vector>

#include "actor.h"
#include "dram.h"
#include "trace.h"
#include "walk.h"

namespace fortlift::simulator {

// A shim's buffer descriptor.
struct Descriptor {
  uint32_t words[8] = {};
  int buffer = -1;  // which of the launch's buffers its address was patched with
  uint64_t offset = 0;
  uint32_t iteration = 0;
  uint32_t tasks_in_flight = 0;

  uint32_t iterations() const { return (words[6] >> 20 & 63) + 1; }
  uint64_t iteration_bytes() const { return ((words[6] & 0xFFFFF) + uint64_t{1}) * kWordBytes; }
  Walk walk(char* start) const;
};

struct Task {
  Descriptor* descriptor;
  char* start;
  uint32_t runs_left;
  bool issues_token;
  Dram::Demand* demand;
  double dram_bytes_per_word;
};

class Stream;

struct Channel {
  bool is_shim() const { return image->rings.empty(); }
  std::string describe() const;

  const PortImage* image;
  Stream* stream;
  bool is_source;
  trace::Track track;
  Walk walk = {};   // what is left of the present object or run of a task
  size_t turn = 0;  // which of the rings is being served
  int64_t ready_at = 0;
  // Only a shim has these.
  std::vector<Task> tasks = {};
  std::vector<int64_t> tokens = {};  // when each was issued
};

class Stream final : public Actor {
 public:
  Stream(const StreamImage& image, Ring* rings, Usage& usage);
  Stream(const Stream&) = delete;

  bool step() override;
  std::string describe_wait() const override;

  // Fails if a shim has run out of transfers in the middle of an object.
  void check_whole_objects() const;

  const std::string& fifo() const { return image_.fifo; }
  std::vector<Channel>& channels() { return channels_; }

 private:
  Ring& ring(const Channel& channel) const { return rings_[channel.image->rings[channel.turn]]; }
  bool open(Channel& channel);
  void close(Channel& channel);
  void move(uint64_t words);
  void record(int64_t idle_since, int64_t start);

  const StreamImage& image_;
  Ring* rings_;
  Usage& usage_;
  std::vector<Channel> channels_;  // the source, then the targets
  std::vector<char> scratch_;
  const Channel* blocked_ = nullptr;
  uint64_t words_moved_ = 0;
  int64_t clock_ = 0;
};

}  // namespace fortlift::simulator
