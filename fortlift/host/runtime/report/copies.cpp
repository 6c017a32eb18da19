#include "report/copies.h"

#include <map>
#include <string_view>
#include <tuple>

#include "report/json.h"
#include "report/records.h"

namespace fortlift {
namespace {

constexpr std::size_t most_hashes = 512;

struct CopyCounts {
  Index count = 0, bytes = 0, unchanged = 0;
};

struct CopyRecords {
  // By place, variable, direction and kind of construct.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, CopyCounts> counts;
  // The values that the device had last, of host bytes from one address to another. They outlast the device's copy.
  std::map<std::pair<char*, char*>, std::size_t> hashes;
  std::map<const char*, std::pair<const char*, std::string>> names;  // of device memory, from one address to another
};

CopyRecords& copy_records() {
  static CopyRecords& the_only = *new CopyRecords;
  return the_only;
}

void count_copy(const Construct& construct, const Item& item, const char* direction, Index bytes, bool is_unchanged) {
  const char* const kind = construct.is_update ? "update"
                           : item.has(always)  ? "always"
                           : construct.reach   ? "region"
                                               : "data";
  CopyCounts& counts = copy_records().counts[{decoded(construct.place), decoded(item.name), direction, kind}];
  ++counts.count;
  counts.bytes += bytes;
  counts.unchanged += is_unchanged;
}

std::size_t hash_of(const Item& item, const Entry& entry) {
  std::size_t hash = 0;
  item.span.each_shared_run(entry.span, [&](char* first, Index bytes) {
    hash = 31 * hash + std::hash<std::string_view>()({entry.on_host(first), std::size_t(bytes)});
  });
  return hash;
}

void forget_hashes(const Span& span) {
  auto& hashes = copy_records().hashes;
  for (auto each = hashes.begin(); each != hashes.end() && each->first.first < span.end;)
    each = each->first.second > span.begin ? hashes.erase(each) : std::next(each);
}

}  // namespace

void record_copy(const Construct& construct, const Item& item, const Entry& entry, Direction direction, Index bytes) {
  if (!reporting() || bytes == 0) return;
  const std::size_t hash = hash_of(item, entry);
  RecordsLock lock;
  auto& hashes = copy_records().hashes;
  const std::pair key(std::max(item.span.begin, entry.span.begin), std::min(item.span.end, entry.span.end));
  const auto known = hashes.find(key);
  const bool is_unchanged = known != hashes.end() && known->second == hash;
  count_copy(construct, item, direction == Direction::to_device ? "to" : "from", bytes, is_unchanged);
  if (is_unchanged) return;
  if (direction == Direction::to_device) forget_hashes(item.span);
  if (hashes.size() >= most_hashes) hashes.clear();
  hashes[key] = hash;
}

void record_fill(const Construct& construct, const Item& item, Index bytes) {
  if (!reporting() || bytes == 0) return;
  RecordsLock lock;
  forget_hashes(item.span);
  count_copy(construct, item, "fill", bytes, /*is_unchanged=*/false);
}

void record_new_entry(const Item& item, const Entry& entry) {
  if (!reporting()) return;
  const char *const first = entry.memory(), *const end = first + (entry.span.end - entry.span.begin);
  const std::string name = decoded(item.name);
  RecordsLock lock;
  auto& names = copy_records().names;
  names.erase(names.lower_bound(first), names.lower_bound(end));
  names[first] = {end, name};
}

std::string mapped_name(const char* on_device) {
  RecordsLock lock;
  const auto& names = copy_records().names;
  const auto after = names.upper_bound(on_device);
  if (after == names.begin()) return "";
  const auto& [end, name] = std::prev(after)->second;
  return on_device < end ? name : "";
}

void record_change_on_device(const Span& span) {
  if (!reporting()) return;
  RecordsLock lock;
  forget_hashes(span);
}

std::string copies_json() {
  std::vector<std::string> all;
  for (const auto& [key, counts] : copy_records().counts) {
    const auto& [place, variable, direction, kind] = key;
    all.push_back("{\"variable\": " + json::quoted(variable) + place_fields(place) +
                  json::field("construct", json::quoted(kind)) + json::field("direction", json::quoted(direction)) +
                  json::field("count", counts.count) + json::field("bytes", counts.bytes) +
                  json::field("unchanged", counts.unchanged) + "}");
  }
  return json::lines(all);
}

void forget_copies() { copy_records().counts.clear(); }

}  // namespace fortlift
