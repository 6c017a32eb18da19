#include "npu.h"

#include <sys/resource.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>

#include "data/item.h"
#include "loading.h"

#ifdef FORTLIFT_SIMULATOR
#include "fortlift_simulator.h"
#endif

namespace fortlift::aie::npu {
namespace {

constexpr unsigned run_transaction = 3;  // the opcode of MLIR-AIE's kernel

// XRT locks every buffer in memory, beginning with 64 MiB of its own.
rlimit locked_memory() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  if (!is_simulated) getrlimit(RLIMIT_MEMLOCK, &limit);
  return limit;
}

std::string with_remedy(const std::exception& fault) {
  const rlim_t limit = locked_memory().rlim_cur;
  if (limit == RLIM_INFINITY) return fault.what();
  return std::string(fault.what()) + "; locked memory is limited to " + std::to_string(limit >> 10) +
         " KiB, so put `* - memlock unlimited` in /etc/security/limits.d/npu.conf and log in again";
}

xrt::device* open_device() try {
  if (rlimit limit = locked_memory(); limit.rlim_cur != limit.rlim_max) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
  }
  return new xrt::device(0);
} catch (const std::exception& fault) {
  const bool lacked_memory = std::string(fault.what()).find("mmap") != std::string::npos;
  fail("cannot open the NPU, which `fortlift doctor` examines: %s",
       lacked_memory ? with_remedy(fault).c_str() : fault.what());
}

// Never closed: buffers must not outlive it, and some live until the program ends.
xrt::device& device() {
  static xrt::device& opened = *open_device();
  return opened;
}

// The driver has only a few contexts for all programs, so we hold one.
struct Context {
  explicit Context(const Design& design)
      : own(&design),
        last(&design),
        xclbin(std::vector<char>(design.xclbin, design.xclbin + *design.xclbin_size)),
        context(device(), device().register_xclbin(xclbin)),
        kernel(context, "MLIR_AIE") {}

  // Between launches the NPU may sleep or serve another program, and then comes back with the context's own design.
  // So a launch can count on no other, and on that one only if it was also the last.
  bool must_load(const Design& design) const { return &design != own || last != own; }

  const Design *own, *last;
  int repeats = 0;  // of the last design, in launches one after another that each had to load it
  xrt::xclbin xclbin;
  xrt::hw_context context;
  xrt::kernel kernel;
  xrt::bo instructions;
};

std::unique_ptr<Context>& the_context() {
  static std::unique_ptr<Context>& context = *new std::unique_ptr<Context>;
  return context;
}

// A design that goes on running gets a context of its own, once loading it again and again has cost as much.
bool serves(const Context& context, const Design& design) {
  if (context.own == &design) return true;
  const int repeats = context.last == &design ? context.repeats + 1 : 0;
  return differ_only_in_cores(*context.own, design) &&
         repeats * chip::rates::code_change < chip::rates::reconfiguration;
}

Context& context_for(const Design& design, Usage& usage) {
  std::unique_ptr<Context>& context = the_context();
  if (!context || !serves(*context, design)) {
    ++usage.reconfigurations;
    usage.first_loads += !context;
    usage.change_cycles += context ? chip::rates::reconfiguration : 0;
    context.reset();
    context = std::make_unique<Context>(design);
  }
  return *context;
}

// On x86 a C++ fence is a locked instruction, but on AMD's processors only `mfence` is sure to order a `clflush`.
void fence() {
#ifdef __SSE2__
  __builtin_ia32_mfence();
#endif
  std::atomic_thread_fence(std::memory_order_seq_cst);
#ifdef FORTLIFT_SIMULATOR
  fortlift_simulator_fence();
#endif
}

void count([[maybe_unused]] Usage& usage) {
#ifdef FORTLIFT_SIMULATOR
  fortlift_simulator_usage seen;
  fortlift_simulator_take_usage(&seen);
  usage.cycles += seen.cycles;
  usage.change_cycles += seen.loading_cycles;
  usage.bytes_in += seen.bytes_in;
  usage.bytes_out += seen.bytes_out;
  usage.vector_elements += seen.vector_elements;
  usage.scalar_elements += seen.scalar_elements;
  usage.cores |= seen.cores;
#endif
}

}  // namespace

xrt::bo make_buffer(Index bytes) try {
  return xrt::bo(device(), bytes, xrt::bo::flags::host_only, 0);
} catch (const std::exception& fault) {
  throw std::runtime_error("cannot allocate " + std::to_string(bytes) + " bytes for the NPU: " + with_remedy(fault));
}

// A sync flushes cache lines. Until July 2026 XRT's plug-in put no fence around that, so a later load could overtake
// the flush and read a stale line (amd/xdna-driver, pull request 1506).
void sync(xrt::bo& buffer, xclBOSyncDirection direction, Index bytes, Index offset) {
  fence();
  buffer.sync(direction, bytes, offset);
  record_host_work(HostWork::flush, bytes);
  fence();
}

const Design* loaded_design() { return the_context() ? the_context()->last : nullptr; }

double change_cycles(const Design* before, const Design& next) {
  if (!before || before == &next) return 0;
  return differ_only_in_cores(*before, next) ? chip::rates::code_change : chip::rates::reconfiguration;
}

void run(const Design& design, const std::vector<std::uint32_t>& work, const std::vector<xrt::bo>& buffers,
         Usage& usage) {
  Context& context = context_for(design, usage);
  std::vector<std::uint32_t> with_code;
  if (context.must_load(design)) {
    with_code = after_loading(design, work, buffers.front());
    context.repeats = context.last == &design ? context.repeats + 1 : 0;
    context.last = &design;
    ++usage.reconfigurations;
  }
  const std::vector<std::uint32_t>& instructions = with_code.empty() ? work : with_code;
  const size_t bytes = sizeof(std::uint32_t) * instructions.size();
  if (!context.instructions || context.instructions.size() < bytes) {
    context.instructions = xrt::bo(device(), 2 * bytes, xrt::bo::flags::cacheable, context.kernel.group_id(1));
  }
  std::copy(instructions.begin(), instructions.end(), context.instructions.map<std::uint32_t*>());
  sync(context.instructions, XCL_BO_SYNC_BO_TO_DEVICE, bytes, 0);

  xrt::run launch(context.kernel);
  launch.set_arg(0, run_transaction);
  launch.set_arg(1, context.instructions);
  launch.set_arg(2, static_cast<unsigned>(instructions.size()));
  for (size_t number = 0; number < buffers.size(); ++number) launch.set_arg(3 + number, buffers[number]);
  launch.start();
  if (const ert_cmd_state state = launch.wait(); state != ERT_CMD_STATE_COMPLETED) {
    const std::string whose = usage.place ? " that begins with the loop at " + decoded(usage.place) : "";
    fail("the NPU did not complete a launch%s; XRT's command state is %d", whose.c_str(), static_cast<int>(state));
  }
  ++usage.launches;
  count(usage);
  usage.modelled_seconds =
      (usage.cycles + usage.launches * chip::rates::launch + usage.change_cycles) / chip::rates::hertz;
}

}  // namespace fortlift::aie::npu
