// host XCLBIN WORDS BUFFER...: runs the instruction words on the buffer files, rewrites those, and prints the usage.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "fortlift_simulator.h"
#include "xrt/xrt_bo.h"
#include "xrt/xrt_device.h"
#include "xrt/xrt_kernel.h"

static xrt::bo load(const xrt::device& device, const char* path, unsigned flags, int group) {
  std::FILE* file = std::fopen(path, "rb");
  std::fseek(file, 0, SEEK_END);
  xrt::bo buffer(device, std::ftell(file), flags, group);
  std::rewind(file);
  if (!std::fread(buffer.map<char*>(), buffer.size(), 1, file)) std::abort();
  std::fclose(file);
  buffer.sync(XCL_BO_SYNC_BO_TO_DEVICE);
  return buffer;
}

static fortlift_simulator_usage launch(const xrt::kernel& kernel, const xrt::bo& words, size_t count,
                                       const std::vector<xrt::bo>& buffers) {
  xrt::run run(kernel);
  run.set_arg(0, 3);
  run.set_arg(1, words);
  run.set_arg(2, count);
  for (size_t i = 0; i < buffers.size(); ++i) run.set_arg(3 + i, buffers[i]);
  run.start();
  run.wait();
  fortlift_simulator_usage used;
  fortlift_simulator_take_usage(&used);
  return used;
}

int main(int argc, char** argv) {
  xrt::device device(0);
  xrt::xclbin xclbin{std::string(argv[1])};
  device.register_xclbin(xclbin);
  xrt::kernel kernel(xrt::hw_context(device, xclbin.get_uuid()), "MLIR_AIE");
  xrt::bo words = load(device, argv[2], XCL_BO_FLAGS_CACHEABLE, kernel.group_id(1));
  std::vector<xrt::bo> buffers;
  for (int i = 3; i < argc; ++i) buffers.push_back(load(device, argv[i], XRT_BO_FLAGS_HOST_ONLY, kernel.group_id(i)));

  const fortlift_simulator_usage used = launch(kernel, words, words.size() / 4, buffers);
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i].sync(XCL_BO_SYNC_BO_FROM_DEVICE);
    fortlift_simulator_fence();
    std::FILE* file = std::fopen(argv[3 + i], "wb");
    std::fwrite(buffers[i].map<char*>(), buffers[i].size(), 1, file);
    std::fclose(file);
  }
  std::printf("%lld %lld %lld\n", (long long)used.cycles, (long long)used.bytes_in, (long long)used.bytes_out);
}
