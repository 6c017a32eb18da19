// The XRT API in front of the machine.

#include <cfenv>
#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "fortlift_chip.h"
#include "sequencer.h"
#include "xrt/xrt_kernel.h"

namespace fortlift::simulator {

struct Storage;

namespace {

constexpr int kOpcodeArgument = 0, kStreamArgument = 1, kLengthArgument = 2, kFirstDataArgument = 3;
constexpr uint64_t kRunInstructions = 3;

struct Sync {
  std::shared_ptr<Storage> storage;
  size_t offset, bytes;
};

// The one device. It is never destroyed, since the host's own static objects may outlive ours.
struct Machine {
  std::recursive_mutex mutex;
  Usage usage = {};
  int contexts = 0;
  const Sequencer* loaded = nullptr;  // the design that the array holds
  bool hears_of_fences = false;       // a host that is written for XRT alone tells of none
  std::vector<Sync> unfenced;         // from the device
};

Machine& machine() {
  static auto* only = new Machine;
  return *only;
}

// Held while cores may run. They share none of the host program's floating-point traps, flags or rounding.
class Visit {
 public:
  Visit() : lock_(machine().mutex) {
    std::fegetenv(&host_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~Visit() { std::fesetenv(&host_); }

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  std::fenv_t host_;
};

std::vector<char> read_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (!file) fail("cannot open the xclbin ", path);
  std::vector<char> bytes;
  for (int byte; (byte = std::fgetc(file)) != EOF;) bytes.push_back(byte);
  std::fclose(file);
  return bytes;
}

}  // namespace

// The two views of a buffer object, which agree only where it has been synced.
struct Storage {
  Storage(size_t bytes, xrt::bo::flags flags) : host(bytes), device(bytes), flags(flags) {}
  PoisonedMemory host, device;
  xrt::bo::flags flags;
  int launches_not_waited_for = 0;
};

}  // namespace fortlift::simulator

extern "C" void fortlift_simulator_take_usage(fortlift_simulator_usage* usage) {
  auto& machine = fortlift::simulator::machine();
  std::lock_guard lock(machine.mutex);
  *usage = std::exchange(machine.usage, {});
}

extern "C" void fortlift_simulator_fence() {
  auto& machine = fortlift::simulator::machine();
  std::lock_guard lock(machine.mutex);
  machine.hears_of_fences = true;
  for (const auto& [storage, offset, bytes] : std::exchange(machine.unfenced, {}))
    std::memcpy(storage->host.data() + offset, storage->device.data() + offset, bytes);
}

namespace xrt {

namespace sim = fortlift::simulator;
using sim::fail;

struct xclbin_impl {
  std::shared_ptr<const sim::Image> image;
};

struct device_impl {
  std::map<uint64_t, std::shared_ptr<const sim::Image>> registered;
};

struct hw_context_impl {
  explicit hw_context_impl(std::shared_ptr<const sim::Image> image) {
    sim::Visit visit;
    if (++sim::machine().contexts > fortlift::chip::contexts)
      fail("too many contexts: the device has ", fortlift::chip::contexts);
    sequencer = std::make_unique<sim::Sequencer>(std::move(image), sim::machine().usage);
  }
  ~hw_context_impl() {
    std::lock_guard lock(sim::machine().mutex);
    --sim::machine().contexts;
    if (sim::machine().loaded == sequencer.get()) sim::machine().loaded = nullptr;
    sequencer.reset();
  }
  std::unique_ptr<sim::Sequencer> sequencer;
};

struct bo_impl {
  void check_range(const char* action, size_t bytes, size_t from) const {
    if (from <= size && bytes <= size - from) return;
    fail("out-of-bounds access: ", action, " ", bytes, " bytes from byte ", from, " of a buffer that has ", size);
  }
  char* host() const { return storage->host.data() + offset; }
  char* device() const { return storage->device.data() + offset; }

  std::shared_ptr<sim::Storage> storage;
  size_t offset, size;
};

struct run_impl {
  static constexpr int kArguments = sim::kFirstDataArgument + fortlift::chip::launch_buffers;

  void set_running(bool running) {
    std::lock_guard lock(sim::machine().mutex);
    if (std::exchange(is_running, running) == running) return;
    for (int index = sim::kFirstDataArgument; index < kArguments; ++index) {
      if (buffers[index]) buffers[index]->storage->launches_not_waited_for += running ? 1 : -1;
    }
  }

  std::shared_ptr<hw_context_impl> context;
  uint64_t scalars[kArguments] = {};
  std::shared_ptr<bo_impl> buffers[kArguments] = {};
  bool is_running = false;
};

struct simulator_access {
  template <typename Object>
  static const auto& handle(const Object& object) {
    if (!object.handle_) fail("the host uses an XRT object that is empty");
    return object.handle_;
  }
  static uint64_t& value(uuid& id) { return id.value_; }
};

namespace {

template <typename Object>
auto& impl(const Object& object) {
  return *simulator_access::handle(object);
}

std::shared_ptr<bo_impl> allocate(size_t size, bo::flags flags) {
  if (size == 0) fail("XRT cannot allocate a buffer of 0 bytes");
  return std::make_shared<bo_impl>(bo_impl{std::make_shared<sim::Storage>(size, flags), 0, size});
}

run_impl& to_change(const run& launch, int index) {
  if (index < 0 || index >= run_impl::kArguments)
    fail("too many buffers: a launch takes ", fortlift::chip::launch_buffers);
  if (impl(launch).is_running) fail("the host changes a run that it has not waited for");
  return impl(launch);
}

}  // namespace

xclbin::xclbin(const std::string& filename) : xclbin(sim::read_file(filename)) {}

xclbin::xclbin(const std::vector<char>& data) {
  std::lock_guard lock(sim::machine().mutex);
  auto image = std::make_shared<const sim::Image>(data.data(), data.size());
  handle_ = std::make_shared<xclbin_impl>(xclbin_impl{std::move(image)});
}

uuid xclbin::get_uuid() const {
  uuid id;
  simulator_access::value(id) = impl(*this).image->id;
  return id;
}

device::device(unsigned int index) : handle_(std::make_shared<device_impl>()) {
  if (index != 0) fail("there is no device ", index);
}

uuid device::register_xclbin(const xclbin& xclbin) {
  std::lock_guard lock(sim::machine().mutex);
  impl(*this).registered[impl(xclbin).image->id] = impl(xclbin).image;
  return xclbin.get_uuid();
}

hw_context::hw_context(const device& device, const uuid& xclbin_id) {
  std::lock_guard lock(sim::machine().mutex);
  uuid id = xclbin_id;
  auto found = impl(device).registered.find(simulator_access::value(id));
  if (found == impl(device).registered.end()) fail("a context needs an xclbin that register_xclbin has been given");
  handle_ = std::make_shared<hw_context_impl>(found->second);
}

bo::bo(const device& device, size_t size, flags flags, memory_group) : handle_(allocate(size, flags)) { impl(device); }

bo::bo(const hw_context& context, size_t size, flags flags, memory_group) : handle_(allocate(size, flags)) {
  impl(context);
}

bo::bo(const bo& parent, size_t size, size_t offset) {
  impl(parent).check_range("a sub-buffer takes", size, offset);
  handle_ = std::make_shared<bo_impl>(bo_impl{impl(parent).storage, impl(parent).offset + offset, size});
}

size_t bo::size() const { return impl(*this).size; }

void* bo::map() { return impl(*this).host(); }

void bo::sync(xclBOSyncDirection direction, size_t size, size_t offset) {
  bo_impl& buffer = impl(*this);
  buffer.check_range("the host syncs", size, offset);
  std::lock_guard lock(sim::machine().mutex);
  if (direction == XCL_BO_SYNC_BO_TO_DEVICE) {
    std::memcpy(buffer.device() + offset, buffer.host() + offset, size);
  } else {
    if (buffer.storage->launches_not_waited_for) {
      fail("the host syncs a buffer from the device before waiting for the run");
    }
    if (sim::machine().hears_of_fences) {
      sim::machine().unfenced.push_back({buffer.storage, buffer.offset + offset, size});
    } else {
      std::memcpy(buffer.host() + offset, buffer.device() + offset, size);
    }
  }
}

void bo::write(const void* source, size_t size, size_t seek) {
  impl(*this).check_range("the host writes", size, seek);
  if (size) std::memcpy(impl(*this).host() + seek, source, size);
}

void bo::read(void* target, size_t size, size_t skip) {
  impl(*this).check_range("the host reads", size, skip);
  if (size) std::memcpy(target, impl(*this).host() + skip, size);
}

kernel::kernel(const hw_context& context, const std::string& name) : handle_(simulator_access::handle(context)) {
  if (name.rfind("MLIR_AIE", 0) != 0) fail("the xclbin has no kernel named ", name);
}

int kernel::group_id(int argument) const {
  impl(*this);
  if (argument < 0 || argument >= run_impl::kArguments) {
    fail("too many buffers: a launch takes ", fortlift::chip::launch_buffers);
  }
  return argument == sim::kStreamArgument ? 1 : 0;
}

run::run(const kernel& kernel) : handle_(std::make_shared<run_impl>(run_impl{simulator_access::handle(kernel)})) {}

void run::set_arg(int index, const bo& buffer) {
  to_change(*this, index).buffers[index] = simulator_access::handle(buffer);
}

void run::set_scalar(int index, uint64_t value) { to_change(*this, index).scalars[index] = value; }

void run::start() {
  run_impl& launch = to_change(*this, 0);
  const bo_impl* stream = launch.buffers[sim::kStreamArgument].get();
  uint64_t words = launch.scalars[sim::kLengthArgument];
  if (launch.scalars[sim::kOpcodeArgument] != sim::kRunInstructions || !stream ||
      stream->storage->flags != bo::flags::cacheable || stream->offset % sim::kWordBytes) {
    fail(
        "a launch takes the opcode 3, a cacheable buffer of instructions, their number of words, and the data buffers");
  }
  if (words > stream->size / sim::kWordBytes) fail("the launch names ", words, " words, more than their buffer holds");
  std::vector<sim::HostBuffer> buffers;
  for (int index = sim::kFirstDataArgument; index < run_impl::kArguments && launch.buffers[index]; ++index) {
    const bo_impl& buffer = *launch.buffers[index];
    if (buffer.storage->flags != bo::flags::host_only) fail("data buffers need XRT_BO_FLAGS_HOST_ONLY");
    buffers.push_back({buffer.device(), buffer.size});
  }
  sim::Visit visit;
  if (!sim::machine().unfenced.empty()) fail("missing fence: the host may have read stale data after its last sync");
  launch.set_running(true);
  sim::Sequencer& sequencer = *launch.context->sequencer;
  bool is_loaded = std::exchange(sim::machine().loaded, &sequencer) == &sequencer;
  sequencer.launch(reinterpret_cast<const uint32_t*>(stream->device()), words, buffers, is_loaded);
}

ert_cmd_state run::wait(const std::chrono::milliseconds&) const {
  impl(*this).set_running(false);
  return ERT_CMD_STATE_COMPLETED;
}

}  // namespace xrt
