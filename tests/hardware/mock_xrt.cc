// With the simulator, this makes a libxrt_coreutil.so. It loads the kernels that the mock aiecc left in $MOCK_KERNELS,
// and refuses buffers over $MOCK_LARGEST_BUFFER bytes, as XRT does at the limit of locked memory. If $MOCK_FAULT is
// set, launches complete and do nothing. If $MOCK_STREAMS is set, each instruction stream is added to that file.
#include <dlfcn.h>
#include <fortlift_simulator.h>
#include <glob.h>
#include <xrt/xrt_kernel.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

// The simulator's own, renamed.
extern "C" void simulated_bo(xrt::bo*, const xrt::device&, size_t, xrt::bo::flags, xrt::memory_group);
extern "C" void simulated_start(xrt::run*);
extern "C" void simulated_sync(xrt::bo*, xclBOSyncDirection, size_t, size_t);

// A program that is built for XRT cannot tell the simulator of its fences.
void xrt::bo::sync(xclBOSyncDirection direction, size_t size, size_t offset) {
  simulated_sync(this, direction, size, offset);
  fortlift_simulator_fence();
  const char* streams = std::getenv("MOCK_STREAMS");
  if (streams && *map<const uint32_t*>() == 0x06030100) {
    std::ofstream(streams, std::ios::app).write(map<const char*>(), size);
  }
}

void xrt::run::start() {
  if (!std::getenv("MOCK_FAULT")) simulated_start(this);
}

xrt::bo::bo(const device& device, size_t size, flags flags, memory_group group) {
  const char* largest = std::getenv("MOCK_LARGEST_BUFFER");
  if (largest && size > std::stoul(largest)) throw std::runtime_error("mmap failed (err=-11)");
  simulated_bo(this, device, size, flags, group);
}

__attribute__((constructor)) static void load_kernels() {
  glob_t found;
  if (glob((std::string(std::getenv("MOCK_KERNELS")) + "/*.so").c_str(), 0, nullptr, &found)) return;
  for (size_t number = 0; number < found.gl_pathc; ++number) {
    if (!dlopen(found.gl_pathv[number], RTLD_NOW)) std::fprintf(stderr, "%s\n", dlerror());
  }
}
