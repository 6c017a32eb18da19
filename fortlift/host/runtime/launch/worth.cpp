#include "launch/worth.h"

#include <map>

#include "fortlift_chip.h"
#include "report/sizes.h"

namespace fortlift {
namespace {

constexpr double margin = 1.1;  // within this factor, the estimates cannot tell the two apart

}  // namespace

std::string why_not_worth(DeviceLoop* loop, const Arguments& arguments, double copy_seconds, int cpu_cores) {
  static auto& forgone = *new std::map<DeviceLoop*, double>;  // seconds, since each loop last ran on the device
  if (!arguments.refusal.empty()) return arguments.refusal;
  Usage usage = {};
  usage.only_estimates = true;
  if (const char* reason = loop(arguments.on_device.data(), &usage)) return reason;
  const double cpu = cpu_cost(*usage.nest, usage.extents, cpu_cores).seconds;
  const double gain = cpu - margin * (usage.modelled_seconds + copy_seconds);
  if (gain <= 0)
    return "by the estimate it would not pay at this size, with its copies; --require-offload sends it anyway";
  // Nobody knows how often it will run again. So its design is loaded once staying away has cost as much as that.
  if ((forgone[loop] += gain) < usage.change_cycles / chip::rates::hertz)
    return "by the estimate it had not yet run often enough to pay for loading its design";
  forgone[loop] = 0;
  return {};
}

}  // namespace fortlift
