// A stand-in for XRT's header of this name.
#pragma once

#include "xrt_device.h"

namespace xrt {

struct hw_context_impl;

class hw_context {
 public:
  hw_context() = default;
  hw_context(const device& device, const uuid& xclbin_id);
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend struct simulator_access;
  std::shared_ptr<hw_context_impl> handle_;
};

}  // namespace xrt
