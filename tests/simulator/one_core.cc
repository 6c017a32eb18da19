// As much of the machine as times one call of a kernel.
#include <error.cc>
#include <expansion.cc>
#include <kernel_call.cc>
#include <schedule.cc>
#include <stopwatch.cc>

using namespace fortlift::simulator;

namespace {

using Kernel = void (*)(long long, long long, long long, long long, long long, long long);
Kernel timed;

void call_timed(const Argument* a) {
  timed(a[0].integer, a[1].integer, a[2].integer, a[3].integer, a[4].integer, a[5].integer);
}

}  // namespace

// An argument with no bytes is an integer. The cycles leave out the call itself.
extern "C" int64_t cycles_of(Kernel kernel, const Argument* arguments, const int64_t* bytes) {
  const std::string name = "argument";
  std::vector<Region> regions;
  for (int n = 0; n < 6; ++n) {
    if (bytes[n]) regions.push_back({static_cast<char*>(arguments[n].pointer), size_t(bytes[n]), &name, true});
  }
  timed = kernel;
  CoreImage::Call call{};
  call.function = call_timed;
  aie_sim::Core state{};
  Usage usage{};
  return call_kernel({0, 2}, call, arguments, regions, state, usage) - fortlift::chip::rates::call;
}
