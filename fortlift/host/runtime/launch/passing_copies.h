// Device copies for one run of a loop, of arrays that no directive manages. The host's copy stays the truth.
#pragma once

#include "data/construct.h"

namespace fortlift {

// It needs the lock.
class PassingCopies {
 public:
  // Only works out what it would copy.
  PassingCopies(const Construct& region, const char* place, const std::vector<Item>& arguments);
  PassingCopies(const PassingCopies&) = delete;
  // Gives the host just the bytes that have changed, since other threads or MPI may have written the rest meanwhile.
  ~PassingCopies();

  // Whether the loop has arrays, and directives have put all of them on the device.
  bool is_needless() const { return has_mapped_arrays_ && construct_.items.empty() && staged_bytes_ == 0; }
  double seconds() const;

  // Gives the construct in which to run the loop. That is `region` if no copy can be made.
  Construct& make(Construct& region);

 private:
  Construct construct_;
  bool has_mapped_arrays_ = false, is_made_ = false;
  Index staged_bytes_ = 0;  // of arrays that must be used on the host, although they have a device copy
  Index gathered_bytes_ = 0;
  std::vector<std::pair<Span, std::string>> before_;  // the values of what the loop writes
};

}  // namespace fortlift
