// A stand-in for XRT's header of this name.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xrt_hw_context.h"

#define XCL_BO_FLAGS_CACHEABLE (1U << 24)
#define XCL_BO_FLAGS_HOST_ONLY (1U << 29)
#define XRT_BO_FLAGS_CACHEABLE XCL_BO_FLAGS_CACHEABLE
#define XRT_BO_FLAGS_HOST_ONLY XCL_BO_FLAGS_HOST_ONLY

enum xclBOSyncDirection { XCL_BO_SYNC_BO_TO_DEVICE = 0, XCL_BO_SYNC_BO_FROM_DEVICE };

using xrtBufferFlags = uint64_t;
using xrtMemoryGroup = uint32_t;

namespace xrt {

using memory_group = xrtMemoryGroup;
struct bo_impl;

class bo {
 public:
  enum class flags : uint32_t { normal = 0, cacheable = XRT_BO_FLAGS_CACHEABLE, host_only = XRT_BO_FLAGS_HOST_ONLY };

  bo() = default;
  bo(const device& device, size_t size, flags flags, memory_group group);
  bo(const hw_context& context, size_t size, flags flags, memory_group group);
  bo(const device& device, size_t size, xrtBufferFlags bits, memory_group group)
      : bo(device, size, static_cast<flags>(bits), group) {}
  bo(const bo& parent, size_t size, size_t offset);

  size_t size() const;
  void sync(xclBOSyncDirection direction, size_t size, size_t offset);
  void sync(xclBOSyncDirection direction) { sync(direction, size(), 0); }
  void* map();
  template <typename MapType>
  MapType map() {
    return reinterpret_cast<MapType>(map());
  }
  void write(const void* source, size_t size, size_t seek);
  void write(const void* source) { write(source, size(), 0); }
  void read(void* target, size_t size, size_t skip);
  void read(void* target) { read(target, size(), 0); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend struct simulator_access;
  std::shared_ptr<bo_impl> handle_;
};

}  // namespace xrt
