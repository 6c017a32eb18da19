#include "arena.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <exception>
#include <list>
#include <mutex>
#include <string>
#include <utility>

#include "npu.h"

namespace fortlift::aie::arena {
namespace {

constexpr Index alignment = 256;  // of a DMA burst
constexpr Index margin = margin_words * chip::word_bytes;
constexpr Index smallest_chunk = 4 << 20;
constexpr Index largest_chunk = Index{1} << 31;  // an address patch has a 32-bit offset
constexpr Index growth = 4;                      // so that few chunks hold nearly everything

struct Arena {
  std::mutex lock;
  std::list<Chunk> chunks;
  bool has_warned = false;
  std::atomic<Index> results{0};  // how often the device has left some
};

Arena& the_arena() {
  static Arena& arena = *new Arena;
  return arena;
}

char* carve(Chunk& chunk, Index bytes) {
  const auto gap = std::find_if(chunk.free.begin(), chunk.free.end(), [&](auto each) { return each.second >= bytes; });
  if (gap == chunk.free.end()) return nullptr;
  const auto [address, size] = *gap;
  chunk.free.erase(gap);
  if (size > bytes) chunk.free[address + bytes] = size - bytes;
  chunk.used[address] = bytes;
  return pointer_to(address);
}

void grow(Arena& arena, Index bytes) {
  xrt::bo buffer = npu::make_buffer(bytes + 2 * margin);
  const Address begin = address_of(buffer.map<char*>());
  arena.chunks.push_back(
      {buffer, {begin, begin + bytes + 2 * margin}, {{begin + margin, bytes}}, {}, Coherence(buffer)});
}

// Without a chunk, the data lives in ordinary memory, and the host stages it for each launch.
bool grow_by_either(Arena& arena, Index generous, Index needed) {
  std::string reason;
  for (const Index bytes : {generous, needed}) {
    try {
      grow(arena, bytes);
      return true;
    } catch (const std::exception& fault) {
      reason = fault.what();
    }
  }
  if (!npu::is_simulated && !std::exchange(arena.has_warned, true)) {
    std::fprintf(stderr, "fortlift: some arrays are copied for each launch, which is slow: %s\n", reason.c_str());
  }
  return false;
}

Chunk* find(Arena& arena, Range range) {
  const auto holds = [&](const Chunk& chunk) { return chunk.range.holds(range); };
  const auto found = std::find_if(arena.chunks.begin(), arena.chunks.end(), holds);
  return found == arena.chunks.end() ? nullptr : &*found;
}

// Subscripts are read an element at a time, so each thread remembers what it has read since the last results.
bool is_read_again(Range range) {
  struct Read {
    Range range;
    Index results;
  };
  thread_local std::array<Read, 8> recent;
  thread_local unsigned oldest = 0;
  const Index results = the_arena().results;
  const auto covers = [&](const Read& read) { return read.results == results && read.range.holds(range); };
  if (std::any_of(recent.begin(), recent.end(), covers)) return true;
  recent[oldest++ % recent.size()] = {range, results};
  return false;
}

}  // namespace

char* allocate(Index bytes) {
  Arena& arena = the_arena();
  const std::lock_guard hold(arena.lock);
  bytes = (bytes / alignment + 1) * alignment;
  if (bytes > largest_chunk) return nullptr;
  Index held = 0;
  for (Chunk& chunk : arena.chunks) {
    if (char* memory = carve(chunk, bytes)) return memory;
    held += chunk.range.end - chunk.range.begin;
  }
  arena.chunks.remove_if([](const Chunk& chunk) { return chunk.used.empty(); });
  const Index generous = std::clamp(growth * std::max(held, bytes), smallest_chunk, largest_chunk);
  return grow_by_either(arena, generous, bytes) ? carve(arena.chunks.back(), bytes) : nullptr;
}

bool release(char* memory) {
  Arena& arena = the_arena();
  const std::lock_guard hold(arena.lock);
  Chunk* chunk = find(arena, {address_of(memory), address_of(memory) + 1});
  if (!chunk) return false;
  auto gap = chunk->free.insert(chunk->used.extract(address_of(memory))).position;
  const auto absorb_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == chunk->free.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    chunk->free.erase(next);
  };
  if (gap == chunk->free.end()) return true;
  chunk->coherence.forget_results({gap->first, gap->first + gap->second});
  absorb_next(gap);
  if (gap != chunk->free.begin()) absorb_next(std::prev(gap));
  return true;
}

Range allocation_at(char* memory) {
  Arena& arena = the_arena();
  const std::lock_guard hold(arena.lock);
  const Address first = address_of(memory);
  const Chunk* chunk = find(arena, {first, first + 1});
  return {first, chunk && chunk->used.count(first) ? first + chunk->used.at(first) : first};
}

Chunk* holding(Range range) {
  Arena& arena = the_arena();
  const std::lock_guard hold(arena.lock);
  return range.empty() ? nullptr : find(arena, range);
}

void before_launch(Chunk& chunk, Range range) {
  const std::lock_guard hold(the_arena().lock);
  chunk.coherence.before_launch(range);
}

void note_results(Chunk& chunk, Range range) {
  const std::lock_guard hold(the_arena().lock);
  chunk.coherence.note_results(range);
  ++the_arena().results;
}

void before_cpu(Range range, Touch how) {
  if (how == Touch::reads && is_read_again(range)) return;
  Arena& arena = the_arena();
  const std::lock_guard hold(arena.lock);
  for (Chunk& chunk : arena.chunks) {
    if (const Range part = range & chunk.range; !part.empty()) chunk.coherence.before_cpu(part, how);
  }
}

}  // namespace fortlift::aie::arena
