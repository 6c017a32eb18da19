// Puts other values at the host's addresses for a while, for code that has those addresses built in.
#pragma once

#include <vector>

#include "fortlift_loop.h"

namespace fortlift {

// While it lasts, some of the host's bytes and as many others have changed places.
class Exchange {
 public:
  struct Run {
    char *host, *other;
    Index bytes;
  };

  explicit Exchange(std::vector<Run> runs);
  Exchange(const Exchange&) = delete;
  ~Exchange();

  void swap_bytes() const;

 private:
  std::vector<Run> runs_;
};

// Swaps the bytes as an Exchange begins and ends, where that must be kept from other threads.
class Exchanger {
 public:
  virtual void begin(const Exchange& exchange) = 0;
  virtual void end(const Exchange& exchange) = 0;

 protected:
  ~Exchanger() = default;
};

// With null, each Exchange swaps its own bytes again. It needs the device's lock.
void set_exchanger(Exchanger* exchanger);

}  // namespace fortlift
