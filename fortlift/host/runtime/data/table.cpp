#include "data/table.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

#include "elements.h"

namespace fortlift {
namespace {

constexpr Index alignment = 64;

// Strided entries interleave, so the one that holds an address may begin anywhere before it. Among entries of about
// one size, it cannot begin far before.
struct Table {
  std::map<int, std::multimap<std::uintptr_t, std::shared_ptr<Entry>>> by_size;  // each is below 2 to that power
  Index added = 0;
};

// Never destroyed: other threads may still be at work when one of them stops the program.
Table& table() {
  static Table* const instance = new Table;
  return *instance;
}

std::atomic<Index> entry_count{0};

int size_class(const Span& span) { return 64 - __builtin_clzll(span.bytes()); }
std::uintptr_t key_of(const char* address) { return reinterpret_cast<std::uintptr_t>(address); }

pthread_mutex_t device_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void copy_changes(char* to, char* from, Index bytes) {
  each_difference(to, from, bytes, [](char* a, char* b, Index length) { std::memcpy(a, b, length); });
}

// Visits the bytes that two spans share, and that none of the entries holds.
template <class List, class Visit>
void each_run_outside(const Span& part, const Span& span, const List& spared, Visit visit) {
  std::vector<std::pair<char*, char*>> gaps;
  for (const auto& entry : spared) {
    span.each_shared_run(entry->span, [&](char* first, Index bytes) { gaps.emplace_back(first, first + bytes); });
  }
  std::sort(gaps.begin(), gaps.end());
  auto gap = gaps.begin();
  char* done = span.begin;
  part.each_shared_run(span, [&](char* first, Index bytes) {
    char* const end = first + bytes;
    for (done = std::max(done, first); gap != gaps.end() && gap->first < end; ++gap) {
      if (done < gap->first) visit(done, gap->first - done);
      done = std::max(done, gap->second);
    }
    if (done < end) visit(done, end - done);
  });
}

void set_exposed(Copy& copy, bool exposed) {
  if (!exposed) return copy.exposure.reset();
  if (copy.exposure || copy.memory == copy.host) return;
  copy.touch_all();
  std::vector<Exchange::Run> runs;
  std::vector<Entry*> done;
  for (Entry* entry : copy.entries) {
    each_run_outside(entry->span, entry->span, done,
                     [&](char* host, Index bytes) { runs.push_back({host, copy.memory + (host - copy.host), bytes}); });
    done.push_back(entry);
  }
  copy.exposure.emplace(std::move(runs));
}

void settle(Copy& copy) {
  set_exposed(copy, std::any_of(copy.entries.begin(), copy.entries.end(), [](Entry* each) { return each->exposures; }));
}

std::shared_ptr<Entry> enter(const Span& span, const std::shared_ptr<Copy>& copy) {
  auto entry = std::make_shared<Entry>();
  entry->span = span;
  entry->copy = copy;
  ++entry_count;
  entry->serial = ++table().added;
  copy->entries.push_back(entry.get());
  table().by_size[size_class(span)].emplace(key_of(span.begin), entry);
  return entry;
}

void move_entries(const std::shared_ptr<Copy> from, const std::shared_ptr<Copy>& to) {
  set_exposed(*from, false);
  set_exposed(*to, false);
  from->touch_all();
  to->touch_all();
  for (Entry* entry : std::exchange(from->entries, {})) {
    entry->span.each_run([&](char* host, Index bytes) {
      std::memcpy(to->memory + (host - to->host), from->memory + (host - from->host), bytes);
    });
    entry->copy = to;
    to->entries.push_back(entry);
  }
}

// Large copies start at different places in a page. Otherwise a loop on the CPU would meet all its arrays in the same
// sets of the cache, and could take twice as long.
std::shared_ptr<Copy> new_copy(char* host, Index bytes) {
  constexpr std::uintptr_t page = 4096, step = 5 * 256;  // which keeps the alignment that DMA likes
  static std::uintptr_t offset = 0;
  const bool is_large = bytes >= Index(4 * page);
  char* const allocation = allocate_untouched(is_large ? bytes + page : bytes);
  if (!allocation) fail("no memory for a device copy of %lld bytes", static_cast<long long>(bytes));
  char* const memory = is_large ? allocation + ((offset += step) - key_of(allocation)) % page : allocation;
  return std::shared_ptr<Copy>(new Copy{host, memory, bytes, allocation});
}

// A copy that has room for these bytes, and to which the entries have moved. It is one of theirs if that will do.
std::shared_ptr<Copy> common_copy(const Entries& entries, char* begin, char* end) {
  for (const auto& entry : entries) {
    if (!entry->copy->allocation) return nullptr;
    begin = std::min(begin, entry->copy->host);
    end = std::max(end, entry->copy->host + entry->copy->bytes);
  }
  const auto has_room = [&](const auto& entry) { return entry->copy->bytes == end - begin; };
  const auto roomy = std::find_if(entries.begin(), entries.end(), has_room);
  std::shared_ptr<Copy> copy = roomy == entries.end() ? nullptr : (*roomy)->copy;
  const auto must_stay = [&](const auto& entry) { return entry->copy->is_pinned && entry->copy != copy; };
  if (std::any_of(entries.begin(), entries.end(), must_stay)) return nullptr;
  if (!copy) copy = new_copy(begin, end - begin);
  for (const auto& entry : entries) {
    if (entry->copy != copy) move_entries(entry->copy, copy);
  }
  return copy;
}

}  // namespace

void touch(const char* first, Index bytes, Touch how) {
  if (fortlift_touch_beside_dma && bytes > 0) fortlift_touch_beside_dma(first, bytes, how);
}

char* touch_anywhere(char* first, Index& bytes, Touch how) {
  return fortlift_find_beside_dma ? fortlift_find_beside_dma(first, bytes, how) : first;
}

char* allocate_device(Index bytes) {
  char* const memory = allocate_untouched(bytes);
  if (memory) touch(memory, bytes, Touch::writes);
  return memory;
}

char* allocate_untouched(Index bytes) {
  if (char* memory = fortlift_allocate_for_dma ? fortlift_allocate_for_dma(bytes) : nullptr) return memory;
  return static_cast<char*>(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment));
}

void free_device(char* memory) {
  if (!(fortlift_release_from_dma && fortlift_release_from_dma(memory))) std::free(memory);
}

void poison(char* first, Index bytes) {
  constexpr std::uint32_t pattern = 0x7ffadead;
  record_host_work(HostWork::copy, bytes);
  Index at = 0;
  for (; at + 4 <= bytes; at += 4) std::memcpy(first + at, &pattern, 4);
  std::memcpy(first + at, &pattern, bytes - at);
}

Copy::~Copy() {
  if (allocation) free_device(allocation);
}

char* Entry::on_device(char* host) const {
  copy->touch_all();
  return for_launch(host);
}

char* Entry::address_for_program(char* host) {
  copy->is_pinned = true;
  return on_device(host);
}

Index Entry::transfer(const Span& part, Direction direction, const Entries& spared) {
  const bool into_copy = (direction == Direction::to_device) != copy->exposure.has_value();
  char *const first = std::max(part.begin, span.begin), *const end = std::min(part.end, span.end);
  Index copied = 0;
  for (char* next = first; next < end;) {
    Index piece = end - next;
    char* const place =
        touch_anywhere(copy->memory + (next - copy->host), piece, into_copy ? Touch::writes : Touch::reads);
    each_run_outside(part, span, spared, [&](char* run, Index run_bytes) {
      char* const host = std::max(run, next);
      const Index bytes = std::min(run + run_bytes, next + piece) - host;
      if (bytes <= 0) return;
      char* const other = place + (host - next);
      copied += bytes;
      if (!into_copy) return copy_changes(host, other, bytes);
      if (other != host) std::memcpy(other, host, bytes);
    });
    next += piece;
  }
  record_host_work(HostWork::copy, copied);
  return copied;
}

std::vector<std::pair<char*, Index>> Entry::runs_outside(const Entries& spared) const {
  std::vector<std::pair<char*, Index>> runs;
  each_run_outside(span, span, spared, [&](char* host, Index bytes) { runs.emplace_back(host, bytes); });
  return runs;
}

void Entry::expose() {
  ++exposures;
  settle(*copy);
}

void Entry::hide() {
  --exposures;
  settle(*copy);
}

Entries overlapping(const Span& span) {
  Entries found;
  if (span.empty()) return found;
  for (const auto& [power, entries] : table().by_size) {
    const std::uintptr_t begin = key_of(span.begin), reach = std::min(begin, std::uintptr_t{1} << power);
    for (auto at = entries.lower_bound(begin - reach); at != entries.end() && at->first < key_of(span.end); ++at) {
      if (at->second->span.overlaps(span)) found.push_back(at->second);
    }
  }
  std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a->serial < b->serial; });
  return found;
}

std::shared_ptr<Entry> holder_of(const Span& span, const Entries& among) {
  const auto found = std::find_if(among.begin(), among.end(), [&](auto& entry) { return entry->span.contains(span); });
  return found == among.end() ? nullptr : *found;
}

std::shared_ptr<Entry> entry_with(char* first, Index bytes) {
  const Span span = Span::of_bytes(first, bytes);
  return holder_of(span, overlapping(span));
}

Entries all_entries() {
  Entries all;
  for (const auto& [power, entries] : table().by_size) {
    for (const auto& [begin, entry] : entries) all.push_back(entry);
  }
  return all;
}

std::shared_ptr<Entry> add_entry(const Span& span) {
  const auto copy = common_copy(overlapping(span), span.begin, span.end);
  if (!copy) return nullptr;
  set_exposed(*copy, false);
  const auto entry = enter(span, copy);
  settle(*copy);
  return entry;
}

std::shared_ptr<Entry> add_entry(const Span& span, char* memory) {
  return enter(span, std::shared_ptr<Copy>(new Copy{span.begin, memory, span.bytes(), nullptr}));
}

bool unite(const Entries& entries) {
  const auto copy = common_copy(entries, entries[0]->span.begin, entries[0]->span.end);
  if (copy) settle(*copy);
  return copy != nullptr;
}

void remove_entry(const std::shared_ptr<Entry>& entry) {
  Copy& copy = *entry->copy;
  set_exposed(copy, false);
  copy.entries.erase(std::find(copy.entries.begin(), copy.entries.end(), entry.get()));
  settle(copy);
  const auto entries = table().by_size.find(size_class(entry->span));
  auto at = entries->second.lower_bound(key_of(entry->span.begin));
  while (at->second != entry) ++at;
  entries->second.erase(at);
  --entry_count;
  if (entries->second.empty()) table().by_size.erase(entries);
  note_missing_component(entry->slot);
}

void note_missing_component(char* slot) {
  if (!slot) return;
  for (const auto& entry : overlapping(Span::of_bytes(slot, 1))) {
    if (std::exchange(entry->has_components, false)) note_missing_component(entry->slot);
  }
}

bool has_entries() { return entry_count > 0; }

bool is_readable(const Span& span) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  char* first = span.begin - key_of(span.begin) % page;
  return msync(first, span.end - first, MS_ASYNC) == 0;
}

void lock_device() { pthread_mutex_lock(&device_mutex); }
bool try_lock_device() { return pthread_mutex_trylock(&device_mutex) == 0; }
void unlock_device() { pthread_mutex_unlock(&device_mutex); }

}  // namespace fortlift
