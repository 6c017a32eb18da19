// Runs one loop of a region on the device, or says that its Fortran text has to run.
#include <cstring>

#include "check.h"
#include "construct.h"
#include "device.h"
#include "report.h"

namespace fortlift {
namespace {

// Between a launch that is being checked and the end of the loop's text.
thread_local const char* checked_place = nullptr;
thread_local std::vector<Output> checked_outputs;

Entries entries_for(const Construct& region, const Item& argument) {
  return argument.has(local) || unified_memory() ? Entries() : pieces_of(region, argument);
}

// An assumed-size array may be mapped from any subscript on, so it goes by the region's own item.
Entries entries_for_assumed_size(const Construct& region, const Item& argument) {
  std::string name = decoded(argument.name) + "(";
  for (const Item& item : region.items) {
    if (!unified_memory() && decoded(item.name).rfind(name, 0) == 0) return overlapping(item.span);
  }
  return entries_for(region, argument);
}

void move_to(Argument& argument, char* begin) {
  argument.base += begin - argument.begin;
  argument.end += begin - argument.begin;
  argument.begin = begin;
}

struct Launch {
  std::vector<Argument> arguments;
  std::vector<std::unique_ptr<char, void (*)(char*)>> temporaries;
  Entries entries;
  std::string refusal;

  void add(const Construct& region, const Item& item) {
    Argument argument = item.array;
    argument.begin = item.span.begin;
    argument.end = item.span.end;
    Entries found = item.assumed_size ? entries_for_assumed_size(region, item) : entries_for(region, item);
    if (found.size() > 1) {
      refusal = decoded(item.name) + " is mapped in several pieces; map it as one section";
    } else if (found.size() == 1) {
      const Span& mapped = found[0]->span;
      if (argument.begin < mapped.begin) argument.begin = mapped.begin;
      if (argument.end > mapped.end || item.assumed_size) argument.end = mapped.end;
      if (!mapped.dense() && !mapped.contains(item.span)) {
        refusal = "a section of " + decoded(item.name) + " that is not contiguous is mapped; map the whole array";
      }
      move_to(argument, found[0]->on_device(argument.begin));
      entries.push_back(found[0]);
    } else if (item.assumed_size && argument.base) {
      refusal = "the size of " + decoded(item.name) + " is unknown; map a section of it";
    }
    if (item.has(temporary) && item.has(written) && argument.begin != argument.end) copy_to_temporary(argument, item);
    if (item.assumed_size) argument.extent[argument.rank - 1] = 0;
    arguments.push_back(argument);
  }

  void copy_to_temporary(Argument& argument, const Item& item) {
    char* copy = allocate_device(argument.end - argument.begin);
    if (!copy) fail("no memory for a private copy of %s", decoded(item.name).c_str());
    temporaries.emplace_back(copy, free_device);
    std::memcpy(copy, argument.begin, argument.end - argument.begin);
    move_to(argument, copy);
  }
};

}  // namespace

extern "C" {

// The loop's arguments have just been described. Returns whether the CPU has to run it.
bool fortlift_launch(const char* place, const char* device, DeviceLoop* loop) {
  Construct& region = current_construct();
  std::vector<Item> items = take_items();
  if (region.why_host) {
    record_host_run(place, region.why_host, false);
    return true;
  }
  Launch launch;
  for (const Item& item : items) launch.add(region, item);
  if (launch.refusal.empty()) {
    if (checking()) checked_outputs = save_outputs(items, launch.arguments);
    Usage usage = {};
    if (const char* reason = loop(launch.arguments.data(), &usage)) {
      launch.refusal = reason;
    } else {
      record_device_run(place, device, usage);
      if (!checking()) return false;
      undo_outputs(checked_outputs);
      checked_place = place;
    }
  }
  if (!launch.refusal.empty()) record_host_run(place, launch.refusal, true);
  expose_region(region);
  expose(region, launch.entries);
  return true;
}

// Follows the text of a loop that fortlift_launch left to the CPU.
void fortlift_ran() {
  if (checked_place) compare_outputs(checked_place, checked_outputs);
  checked_place = nullptr;
  checked_outputs.clear();
}

// Precedes a loop that has no device code. If every thread of every team comes by, only the first counts.
void fortlift_count(const char* place, const char* reason, Index every_thread) {
  if (every_thread && (omp_get_thread_num() != 0 || omp_get_team_num() != 0)) return;
  record_host_run(place, decoded(reason), false);
}

}  // extern "C"
}  // namespace fortlift
