// A stand-in for XRT's header of this name.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "xrt_uuid.h"

namespace xrt {

struct xclbin_impl;
struct device_impl;

class xclbin {
 public:
  class kernel {
   public:
    std::string get_name() const { return "MLIR_AIE"; }
  };

  xclbin() = default;
  explicit xclbin(const std::string& filename);
  explicit xclbin(const std::vector<char>& data);
  explicit xclbin(const std::string_view& data) : xclbin(std::vector<char>(data.begin(), data.end())) {}
  uuid get_uuid() const;
  std::vector<kernel> get_kernels() const { return {kernel()}; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend struct simulator_access;
  std::shared_ptr<xclbin_impl> handle_;
};

class device {
 public:
  device() = default;
  explicit device(unsigned int index);
  explicit device(int index) : device(static_cast<unsigned int>(index)) {}
  uuid register_xclbin(const xclbin& xclbin);
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend struct simulator_access;
  std::shared_ptr<device_impl> handle_;
};

}  // namespace xrt
