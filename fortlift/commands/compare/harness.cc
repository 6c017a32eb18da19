// Runs a design once:  harness INSTRUCTIONS BUFFER...
// Each buffer is read from its file and written back to it. The simulator's counters are printed.
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "fortlift_simulator.h"

extern "C" const unsigned char design_xclbin[];
extern "C" const unsigned design_xclbin_size;

int main(int count, char** files) {
  xrt::device device(0);
  const xrt::xclbin xclbin(std::vector<char>(design_xclbin, design_xclbin + design_xclbin_size));
  xrt::hw_context context(device, device.register_xclbin(xclbin));
  xrt::kernel kernel(context, "MLIR_AIE");
  const auto load = [&](const char* file, xrtBufferFlags flags, int argument) {
    xrt::bo buffer(device, std::filesystem::file_size(file), flags, kernel.group_id(argument));
    std::ifstream(file, std::ios::binary).read(buffer.map<char*>(), buffer.size());
    buffer.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    return buffer;
  };

  xrt::run launch(kernel);
  const xrt::bo instructions = load(files[1], XCL_BO_FLAGS_CACHEABLE, 1);
  launch.set_arg(0, 3);
  launch.set_arg(1, instructions);
  launch.set_arg(2, instructions.size() / 4);
  std::vector<xrt::bo> buffers;
  for (int k = 2; k < count; ++k)
    launch.set_arg(k + 1, buffers.emplace_back(load(files[k], XRT_BO_FLAGS_HOST_ONLY, k + 1)));
  launch.start();
  if (launch.wait() != ERT_CMD_STATE_COMPLETED) return 1;

  for (int k = 2; k < count; ++k) {
    xrt::bo& buffer = buffers[k - 2];
    buffer.sync(XCL_BO_SYNC_BO_FROM_DEVICE);
    fortlift_simulator_fence();
    if (!std::ofstream(files[k], std::ios::binary).write(buffer.map<char*>(), buffer.size())) return 1;
  }
  fortlift_simulator_usage usage;
  fortlift_simulator_take_usage(&usage);
  std::cout << usage.cycles << ' ' << usage.bytes_in << ' ' << usage.bytes_out << " 1 " << usage.cores << '\n';
}
