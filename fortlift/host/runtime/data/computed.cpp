#include "data/computed.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <set>

#include "device.h"

namespace fortlift {
namespace {

constexpr std::size_t most_computed = 64;  // for one entry, as a loop may store in another column each time it runs

bool would_change(const Entry& entry, const Span& computed, const Span& part) {
  bool changes = false;
  computed.each_shared_run(part, [&](char* first, Index bytes) {
    const auto compare = [&](char* host, Index length) {
      changes = changes || std::memcmp(entry.on_host(host), entry.on_device(host), length) != 0;
    };
    entry.span.contains(first, bytes) ? compare(first, bytes)
                                      : entry.span.each_shared_run(Span::of_bytes(first, bytes), compare);
  });
  return changes;
}

void complain(const Construct& construct, const Item& item, const Computed& computed) {
  static auto& warned = *new std::set<std::pair<const char*, const char*>>;
  const std::string place = decoded(construct.place), name = decoded(item.name), loop = decoded(computed.place);
  const std::string rest = " what the DO CONCURRENT at " + loop +
                           " computed on the host; if that loop is meant for the device, put `!$omp target teams loop` "
                           "before it, and otherwise send its results with `target update to`";
  if (computed.is_sure && computed.region >= last_calling_region()) {
    fail("%s: copying %s from the device would overwrite%s", place.c_str(), name.c_str(), rest.c_str());
  }
  if (!warned.emplace(construct.place, computed.place).second) return;
  std::fprintf(stderr, "%s: warning: copying %s from the device may overwrite%s\n", place.c_str(), name.c_str(),
               rest.c_str());
}

}  // namespace

void note_sent(Entry& entry, const Span& part) {
  auto& all = entry.computed;
  all.erase(std::remove_if(all.begin(), all.end(), [&](const Computed& each) { return part.contains(each.span); }),
            all.end());
  for (Computed& each : all) each.is_sure = each.is_sure && !part.overlaps(each.span);
}

void note_assigned_on_device(const Item& item) {
  for (const auto& entry : overlapping(item.span)) {
    for (Computed& each : entry->computed) each.is_sure = false;
  }
}

void check_computed(const Construct& construct, const Item& item, Entry& entry) {
  for (const Computed& each : entry.computed) {
    if (would_change(entry, each.span, item.span)) complain(construct, item, each);
  }
  note_sent(entry, item.span);
}

extern "C" {

// Whether the arrays of a DO CONCURRENT have to be described.
bool fortlift_may_compute() { return has_entries() && !unified_memory() && !inside_region(); }

// The items are what the loop is about to store in. It surely stores in all of those that are `assigned`.
void fortlift_computes(const char* place) {
  const std::vector<Item> items = take_items();
  DeviceLock lock;
  for (const Item& item : items) {
    for (const auto& entry : overlapping(item.span)) {
      if (entry->copy->exposure || entry->memory() == entry->span.begin) continue;  // that is the device's copy
      const auto is_same = [&](const Computed& each) {
        return each.place == place && each.span.begin == item.span.begin && each.span.end == item.span.end;
      };
      auto& all = entry->computed;
      all.erase(std::remove_if(all.begin(), all.end(), is_same), all.end());
      if (all.size() == most_computed) all.erase(all.begin());
      all.push_back({place, item.span, item.has(assigned), regions_begun()});
    }
  }
}

}  // extern "C"
}  // namespace fortlift
