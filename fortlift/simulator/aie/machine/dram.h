// Main memory, which all shims share. Streams do not run in the order of time, so they cannot contend for it word by
// word. Instead, no wait ends before main memory could have served what has moved so far.
#pragma once

#include <cstdint>
#include <deque>

namespace fortlift::simulator {

// Reads and writes each have one of these, since they do not contend.
class Dram {
 public:
  // What a task has asked for so far.
  struct Demand {
    int64_t queued_at;
    double bytes = 0;
    bool is_complete = false;
  };

  // Tasks come in the order of time. The result lasts until it is complete.
  Demand* add_task(int64_t queued_at) { return &demands_.emplace_back(Demand{queued_at}); }

  int64_t busy_until();

 private:
  std::deque<Demand> demands_;
  double settled_until_ = 0;  // by the tasks that are no longer kept
};

// The bytes of main memory's time that each word costs, in runs of that many adjacent words.
double dram_bytes_per_word(uint64_t run_words);

}  // namespace fortlift::simulator
