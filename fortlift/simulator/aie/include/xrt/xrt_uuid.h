// A stand-in for XRT's header of this name. All of these declare only what XRT 2.20 has, spelt as it is there.
#pragma once

#include <cstdint>

namespace xrt {

class uuid {
 public:
  uuid() = default;
  explicit operator bool() const { return value_ != 0; }
  bool operator==(const uuid& other) const { return value_ == other.value_; }
  bool operator!=(const uuid& other) const { return value_ != other.value_; }

 private:
  friend struct simulator_access;
  uint64_t value_ = 0;
};

}  // namespace xrt
