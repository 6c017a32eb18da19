#include "image.h"

#include <cstring>
#include <map>
#include <string_view>

namespace fortlift::simulator {
namespace {

constexpr char kMagic[] = "fortaie2";

std::map<std::string, KernelFunction>& linked_kernels() {
  static auto* kernels = new std::map<std::string, KernelFunction>;
  return *kernels;
}

class ImageReader {
 public:
  ImageReader(const char* bytes, size_t size) : at_(bytes), left_(size) {}

  const char* take(size_t bytes) {
    if (bytes > left_) fail("the xclbin is cut short");
    left_ -= bytes;
    at_ += bytes;
    return at_ - bytes;
  }

  template <typename T = uint32_t>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  template <typename T>
  std::vector<T> list() {
    size_t count = get();
    const char* bytes = take(count * sizeof(T));
    std::vector<T> items(count);
    if (count) std::memcpy(items.data(), bytes, count * sizeof(T));
    return items;
  }

  std::string string() {
    size_t size = get();
    return std::string(take((size + 3) / 4 * 4), size);
  }

  PortImage port() { return {get<Tile>(), get(), list<uint32_t>(), list<Dimension>()}; }

  CoreImage core() {
    CoreImage core{get<Tile>(), list<int64_t>(), list<CoreImage::Port>(), list<CoreImage::View>(), {}, {}};
    for (uint32_t left = get(); left; --left) {
      std::string name = string();
      auto kernel = linked_kernels().find(name);
      if (kernel == linked_kernels().end()) fail(core.tile, ": the kernel ", name, " is not in this program");
      core.calls.push_back({name, kernel->second, list<CoreImage::Operand>()});
    }
    core.code = list<Instruction>();
    return core;
  }

 private:
  const char* at_;
  size_t left_;
};

}  // namespace

Image::Image(const char* bytes, size_t size) : id(std::hash<std::string_view>()({bytes, size}) | 1) {
  ImageReader in(bytes, size);
  size_t magic = sizeof kMagic - 1;
  if (size < magic || std::memcmp(in.take(magic), kMagic, magic)) fail("this xclbin was not built for the simulator");
  name = in.string();
  columns = in.get();
  shim_columns = in.get();
  queued_tasks = in.get();
  for (uint32_t left = in.get(); left; --left) {
    buffers.push_back({in.string(), in.get<Tile>(), in.get(), in.get(), in.string()});
  }
  for (uint32_t left = in.get(); left; --left) rings.push_back({in.string(), in.get<Tile>(), in.get(), in.get()});
  for (uint32_t left = in.get(); left; --left) {
    StreamImage& stream = streams.emplace_back();
    stream.fifo = in.string();
    stream.ports.push_back(in.port());
    for (uint32_t targets = in.get(); targets; --targets) stream.ports.push_back(in.port());
  }
  for (uint32_t left = in.get(); left; --left) cores.push_back(in.core());
}

}  // namespace fortlift::simulator

// Each object from build_designs calls this for its kernels as the program starts.
extern "C" void fortlift_core_register_kernel(const char* name, fortlift::simulator::KernelFunction function) {
  fortlift::simulator::linked_kernels()[name] = function;
}
