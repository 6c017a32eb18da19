// A stand-in for XRT's header of this name.
#pragma once

#include <chrono>
#include <type_traits>

#include "xrt_bo.h"

enum ert_cmd_state {
  ERT_CMD_STATE_NEW = 1,
  ERT_CMD_STATE_QUEUED = 2,
  ERT_CMD_STATE_RUNNING = 3,
  ERT_CMD_STATE_COMPLETED = 4,
  ERT_CMD_STATE_ERROR = 5,
  ERT_CMD_STATE_ABORT = 6,
  ERT_CMD_STATE_SUBMITTED = 7,
  ERT_CMD_STATE_TIMEOUT = 8,
};

namespace xrt {

class kernel;
struct run_impl;

class run {
 public:
  run() = default;
  explicit run(const kernel& kernel);
  void set_arg(int index, const bo& buffer);
  template <typename Scalar, typename = std::enable_if_t<std::is_integral_v<Scalar>>>
  void set_arg(int index, Scalar value) {
    set_scalar(index, static_cast<uint64_t>(value));
  }
  void start();
  ert_cmd_state wait(const std::chrono::milliseconds& timeout = std::chrono::milliseconds{0}) const;
  ert_cmd_state wait(unsigned int timeout_ms) const { return wait(std::chrono::milliseconds{timeout_ms}); }
  void wait2() const { wait(); }
  template <typename... Args>
  void operator()(Args&&... args) {
    int index = 0;
    (set_arg(index++, args), ...);
    start();
  }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend struct simulator_access;
  void set_scalar(int index, uint64_t value);
  std::shared_ptr<run_impl> handle_;
};

class kernel {
 public:
  kernel() = default;
  kernel(const hw_context& context, const std::string& name);
  int group_id(int argument) const;
  template <typename... Args>
  run operator()(Args&&... args) {
    run launch(*this);
    launch(args...);
    return launch;
  }

 private:
  friend struct simulator_access;
  std::shared_ptr<hw_context_impl> handle_;
};

}  // namespace xrt
