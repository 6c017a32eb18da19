// A callee has its variables' addresses built in, so a region on the CPU may need the device's values at the host's
// addresses, where the host's other threads expect their own. Then the two sides take turns: while one runs, the
// other's threads are paused, and the bytes change places in between.
#pragma once

#include <string>

#include "data/exchange.h"

namespace fortlift {

// Some of the host's bytes, which the region may change for itself alone. They have their old values again afterwards.
class Loan {
 public:
  Loan(char* host, Index bytes) : kept_(host, bytes), exchange_({{host, kept_.data(), bytes}}) {}

 private:
  std::string kept_;
  Exchange exchange_;
};

// An Exchange made while this exists is seen only by this thread, and by those that it starts. Within a parallel
// construct it holds the device's lock. It costs nothing more until there is an Exchange.
class Turns final : Exchanger {
 public:
  Turns();
  Turns(const Turns&) = delete;
  ~Turns();

  static bool have_begun();

 private:
  void begin(const Exchange& exchange) override;
  void end(const Exchange& exchange) override;

  const bool is_needed_;
};

}  // namespace fortlift
