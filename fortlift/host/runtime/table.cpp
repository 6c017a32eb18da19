#include "table.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "device.h"

namespace fortlift {
namespace {

constexpr Index alignment = 64;
constexpr Index chunk = 4096;  // bytes that are compared at a time

// Dense entries never overlap, so they can be searched. Strided ones interleave, and are few.
struct Table {
  std::map<char*, std::shared_ptr<Entry>> dense;
  Entries strided;
};

// Never destroyed: other threads may still be at work when one of them stops the program.
Table& table() {
  static Table* const instance = new Table;
  return *instance;
}

pthread_mutex_t device_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

// Host bytes are written only where they change: they may be read-only, or in use by another thread.
template <class Visit>
void each_difference(char* a, char* b, Index bytes, Visit visit) {
  for (Index at = 0; at < bytes; at += chunk) {
    Index length = std::min(bytes - at, chunk);
    if (std::memcmp(a + at, b + at, length) != 0) visit(a + at, b + at, length);
  }
}

void copy_changes(char* to, char* from, Index bytes) {
  each_difference(to, from, bytes, [](char* a, char* b, Index length) { std::memcpy(a, b, length); });
}

void exchange(char* host, char* copy, Index bytes) {
  each_difference(host, copy, bytes, [](char* a, char* b, Index length) {
    char spare[chunk];
    std::memcpy(spare, a, length);
    std::memcpy(a, b, length);
    std::memcpy(b, spare, length);
  });
}

void refresh_pins(Entry& entry) {
  for (const Span& pin : entry.pinned) std::memcpy(entry.copy + (pin.begin - entry.span.begin), pin.begin, pin.run);
}

void exchange_all(Entry& entry) {
  refresh_pins(entry);
  entry.span.each_run([&](char* host, Index bytes) { exchange(host, entry.copy + (host - entry.span.begin), bytes); });
}

}  // namespace

char* allocate_device(Index bytes) {
  if (char* memory = fortlift_allocate_for_dma ? fortlift_allocate_for_dma(bytes) : nullptr) return memory;
  return static_cast<char*>(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment));
}

void free_device(char* memory) {
  if (!(fortlift_release_from_dma && fortlift_release_from_dma(memory))) std::free(memory);
}

void poison(char* first, Index bytes) {
  constexpr std::uint32_t pattern = 0x7ffadead;
  Index at = 0;
  for (; at + 4 <= bytes; at += 4) std::memcpy(first + at, &pattern, 4);
  std::memcpy(first + at, &pattern, bytes - at);
}

Entry::~Entry() {
  if (owns_copy) free_device(copy);
}

void Entry::transfer(const Span& part, Direction direction) {
  refresh_pins(*this);
  bool into_copy = (direction == Direction::to_device) == (exposures == 0);
  part.each_shared_run(span, [&](char* host, Index bytes) {
    char* other = copy + (host - span.begin);
    if (!into_copy) return copy_changes(host, other, bytes);
    if (other != host) std::memcpy(other, host, bytes);
  });
}

void Entry::expose() {
  if (exposures++ == 0) exchange_all(*this);
}

void Entry::hide() {
  if (--exposures == 0) exchange_all(*this);
}

void Entry::pin(const Span& descriptor) {
  for (const Span& known : pinned) {
    if (known.begin == descriptor.begin) return;
  }
  pinned.push_back(descriptor);
}

bool holds(const Entries& entries, const std::shared_ptr<Entry>& entry) {
  return std::find(entries.begin(), entries.end(), entry) != entries.end();
}

Entries overlapping(const Span& span) {
  Entries found;
  if (span.empty()) return found;
  auto at = table().dense.upper_bound(span.begin);
  if (at != table().dense.begin()) --at;
  for (; at != table().dense.end() && at->first < span.end; ++at) {
    if (at->second->span.overlaps(span)) found.push_back(at->second);
  }
  for (const auto& entry : table().strided) {
    if (entry->span.overlaps(span)) found.push_back(entry);
  }
  return found;
}

Entries all_entries() {
  Entries all = table().strided;
  for (const auto& [begin, entry] : table().dense) all.push_back(entry);
  return all;
}

std::shared_ptr<Entry> add_entry(const Span& span, char* copy) {
  auto entry = std::make_shared<Entry>();
  entry->span = span;
  entry->owns_copy = !copy;
  entry->copy = copy ? copy : allocate_device(span.end - span.begin);
  if (!entry->copy) fail("no memory for a device copy of %lld bytes", static_cast<long long>(span.end - span.begin));
  entry->shared = !omp_in_parallel();
  entry->maker = pthread_self();
  if (span.dense()) {
    table().dense[span.begin] = entry;
  } else {
    table().strided.push_back(entry);
  }
  return entry;
}

void remove_entry(const std::shared_ptr<Entry>& entry) {
  if (entry->span.dense()) {
    table().dense.erase(entry->span.begin);
    return;
  }
  Entries& strided = table().strided;
  strided.erase(std::remove(strided.begin(), strided.end(), entry), strided.end());
}

void lock_device() { pthread_mutex_lock(&device_mutex); }
void unlock_device() { pthread_mutex_unlock(&device_mutex); }

}  // namespace fortlift
