// A host program for the tests: host XCLBIN WORDS LAUNCHES FAULT BUFFER...
// It runs the instruction words on the buffer files, rewrites those, and prints the usage as JSON.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "fortlift_simulator.h"
#include "xrt/xrt_bo.h"
#include "xrt/xrt_device.h"
#include "xrt/xrt_kernel.h"

extern "C" const unsigned char single_xclbin[];
extern "C" const unsigned single_xclbin_size;

static xrt::bo load(const xrt::device& device, const char* path, unsigned flags, int group) {
  std::FILE* file = std::fopen(path, "rb");
  std::fseek(file, 0, SEEK_END);
  xrt::bo buffer(device, std::ftell(file), flags, group);
  std::rewind(file);
  if (!std::fread(buffer.map<char*>(), buffer.size(), 1, file)) std::abort();
  std::fclose(file);
  return buffer;
}

static xrt::run start(const xrt::kernel& kernel, const xrt::bo& words, const std::vector<xrt::bo>& buffers) {
  xrt::run run(kernel);
  run.set_arg(0, 3);
  run.set_arg(1, words);
  run.set_arg(2, words.size() / 4);
  for (size_t i = 0; i < buffers.size(); ++i) run.set_arg(3 + i, buffers[i]);
  run.start();
  return run;
}

int main(int argc, char** argv) {
  const std::string path = argv[1], fault = argv[4];
  xrt::device device(0);
  xrt::xclbin xclbin = path == "linked"
                           ? xrt::xclbin(std::vector<char>(single_xclbin, single_xclbin + single_xclbin_size))
                           : xrt::xclbin(path);
  device.register_xclbin(xclbin);
  for (int i = 0; i < 7; ++i) xrt::hw_context closed_at_once(device, xclbin.get_uuid());
  std::vector<xrt::hw_context> contexts;
  for (int i = 0; i < (fault == "seven-contexts" ? 7 : 1); ++i) contexts.emplace_back(device, xclbin.get_uuid());
  xrt::kernel kernel(contexts[0], "MLIR_AIE");

  xrt::bo words = load(device, argv[2], XCL_BO_FLAGS_CACHEABLE, kernel.group_id(1));
  if (fault != "unsynced-words") words.sync(XCL_BO_SYNC_BO_TO_DEVICE);
  fortlift_simulator_fence();
  std::vector<xrt::bo> buffers;
  for (int i = 5; i < argc; ++i) {
    xrt::bo& buffer = buffers.emplace_back(load(device, argv[i], XRT_BO_FLAGS_HOST_ONLY, kernel.group_id(3)));
    buffer.sync(XCL_BO_SYNC_BO_TO_DEVICE, fault == "half-in" ? buffer.size() / 2 : buffer.size(), 0);
  }

  for (int launch = std::atoi(argv[3]); launch > 0; --launch) {
    xrt::run run = start(kernel, words, buffers);
    if (fault != "no-wait" && run.wait() != ERT_CMD_STATE_COMPLETED) return 2;
    if (fault == "no-fence") buffers.back().sync(XCL_BO_SYNC_BO_FROM_DEVICE);
  }
  if (fault == "then-plain") {  // the design's own stream follows
    xrt::bo plain = load(device, "plain", XCL_BO_FLAGS_CACHEABLE, kernel.group_id(1));
    plain.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    start(kernel, plain, buffers).wait();
  }

  for (size_t i = 0; i < buffers.size(); ++i) {
    size_t skip = fault == "half-out" ? buffers[i].size() / 2 : 0;
    buffers[i].sync(XCL_BO_SYNC_BO_FROM_DEVICE, buffers[i].size() - skip, skip);
    if (fault != "no-fence") fortlift_simulator_fence();
    std::FILE* file = std::fopen(argv[5 + i], "wb");
    std::fwrite(buffers[i].map<char*>(), buffers[i].size(), 1, file);
    std::fclose(file);
  }
  fortlift_simulator_usage used;
  fortlift_simulator_take_usage(&used);
  std::printf(
      "{\"cycles\": %lld, \"bytes_in\": %lld, \"bytes_out\": %lld, \"vector\": %lld, \"scalar\": %lld, \"cores\": "
      "%u, \"overhead\": %lld}\n",
      (long long)used.cycles, (long long)used.bytes_in, (long long)used.bytes_out, (long long)used.vector_elements,
      (long long)used.scalar_elements, used.cores, (long long)used.overhead_cycles);
}
