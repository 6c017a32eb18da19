#include "launch/passing_copies.h"

#include "data/mapping.h"
#include "elements.h"
#include "fortlift_chip.h"

namespace fortlift {
namespace {

void store_changes(char* host, char* now, char* before, Index bytes) {
  each_difference(now, before, bytes, [&](char* page, char* old, Index length) {
    for (Index at = 0; at < length; ++at) {
      if (page[at] != old[at]) host[page - now + at] = page[at];
    }
  });
}

char* device_copy_of(const Span& span) { return holder_of(span, overlapping(span))->on_device(span.begin); }

}  // namespace

PassingCopies::PassingCopies(const Construct& region, const char* place, const std::vector<Item>& arguments)
    : construct_{place} {
  construct_.is_separate = true;
  construct_.reach = "$";
  bool must_use_the_host = false;
  for (const Item& item : arguments) {
    for (const Item& row : item.rows) gathered_bytes_ += row.span.bytes() * (item.has(written) ? 2 : 1);
    if (item.span.empty() || item.has(local | temporary)) continue;
    const bool is_mapped = !overlapping(item.span).empty();
    must_use_the_host |= is_mapped && !region.is_separate;
    if (item.array.rank == 0) continue;
    has_mapped_arrays_ |= is_mapped;
    staged_bytes_ += item.span.bytes();
    if (!is_mapped && !item.assumed_size) construct_.items.emplace_back(item).roles = to | (item.roles & written);
  }
  if (must_use_the_host) {
    construct_.items.clear();
  } else {
    staged_bytes_ = 0;
  }
}

PassingCopies::~PassingCopies() {
  if (!is_made_) return;
  for (auto& [span, before] : before_) {
    char *const now = device_copy_of(span), *const old = before.data(), *const begin = span.begin;
    span.each_run(
        [&](char* host, Index bytes) { store_changes(host, now + (host - begin), old + (host - begin), bytes); });
    record_host_work(HostWork::copy, span.bytes());
  }
  unmap_items(construct_);
}

double PassingCopies::seconds() const {
  double copied = gathered_bytes_, flushed = gathered_bytes_;
  for (const Item& item : construct_.items) {
    copied += item.span.bytes() * (item.has(written) ? 3 : 1);
    flushed += item.span.bytes() * (item.has(written) ? 2 : 1);
  }
  return copied / chip::host::copy + flushed / chip::host::flush + staged_bytes_ / chip::host::staging;
}

Construct& PassingCopies::make(Construct& region) {
  if (construct_.items.empty()) return region;
  map_items(construct_);
  is_made_ = true;
  for (const Item& item : construct_.items) {
    if (!item.has(written)) continue;
    before_.emplace_back(item.span, std::string(device_copy_of(item.span), item.span.bytes()));
    record_host_work(HostWork::copy, item.span.bytes());
  }
  return construct_;
}

}  // namespace fortlift
