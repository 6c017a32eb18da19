#include "kernel_call.h"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "memory.h"
#include "fortlift_chip.h"

aie_sim::Core aie_sim::core;

// Each basic block of a kernel adds its cost here; counting.py says how.
extern "C" {
struct alignas(16) ScalarWork {
  uint64_t beside_vectors;  // uses of the scalar slot
  uint64_t alone;           // cycles
  uint64_t float_operations;
  uint64_t unused;
} fortlift_core_scalar_work;
}

namespace fortlift::simulator {
namespace {

struct Activation {
  const Tile& tile;
  const std::string& kernel;
  const Region* first_region;
  const Region* last_region;
  uintptr_t stack_top;
  // These are indexed by `is_store`.
  uint64_t scalar_accesses[2] = {};
  uint64_t scalar_accesses_to_fifos[2] = {};
  uint64_t vector_bytes[2] = {};  // in buffers and FIFOs
  bool touched_fifo_data = false;
};

// The linker may give host code a kernel's copy of an inline function, so the hooks can also be called outside a
// kernel.
[[gnu::tls_model("initial-exec")]] thread_local Activation* running = nullptr;

struct Span {
  bool holds(uintptr_t address, size_t size) const {
    return address - start < bytes && size <= bytes - (address - start);
  }
  uintptr_t start;
  size_t bytes;
};

// Whether the address is in the program's own image, where a kernel's constant tables are.
bool is_static(uintptr_t address, size_t bytes) {
  static Span found;
  if (found.holds(address, bytes)) return true;
  Span wanted{address, bytes};
  auto search = [](dl_phdr_info* object, size_t, void* data) {
    const Span& access = *static_cast<Span*>(data);
    for (const auto* header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; ++header) {
      Span segment{object->dlpi_addr + header->p_vaddr, header->p_memsz};
      if (header->p_type != PT_LOAD || !segment.holds(access.start, access.bytes)) continue;
      found = segment;
      return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(search, &wanted);
}

std::string access_text(const Activation& call, const char* fault, uintptr_t address, size_t bytes, bool is_store) {
  std::string where = "outside its buffers";
  uint64_t nearest = uint64_t{1} << 24;
  for (const Region* region = call.first_region; region != call.last_region; ++region) {
    int64_t offset = address - reinterpret_cast<uintptr_t>(region->start);
    uint64_t distance = offset < 0 ? -offset : std::max<int64_t>(0, offset - region->bytes);
    if (distance >= nearest) continue;
    nearest = distance;
    where = text("at byte ", offset, " of @", *region->name, ", which has ", region->bytes);
  }
  return text(call.tile, ": ", fault, ": ", call.kernel, is_store ? " stores " : " loads ", bytes, " bytes ", where);
}

// These two are out of line, so that the usual check needs no stack.
[[noreturn, gnu::noinline]] void fail_alignment(const Activation& call, uintptr_t address, size_t bytes,
                                                size_t alignment, bool is_store) {
  fail(access_text(call, "misaligned access", address, bytes, is_store), "; it needs a multiple of ", alignment);
}

[[gnu::noinline]] void check_outside_buffers(const Activation& call, uintptr_t address, size_t bytes, bool is_store) {
  auto stack_bottom = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (Span{stack_bottom, call.stack_top - stack_bottom}.holds(address, bytes)) return;
  if (Span{reinterpret_cast<uintptr_t>(&aie_sim::core), sizeof aie_sim::core}.holds(address, bytes)) return;
  if (is_store || !is_static(address, bytes)) fail(access_text(call, "out-of-bounds access", address, bytes, is_store));
}

// Returns the buffer or object that holds the bytes, or null for the stack and constant tables.
inline const Region* check(Activation& call, const void* pointer, size_t bytes, size_t alignment, bool is_store) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address & (alignment - 1)) fail_alignment(call, address, bytes, alignment, is_store);
  for (const Region* region = call.first_region; region != call.last_region; ++region) {
    if (!Span{reinterpret_cast<uintptr_t>(region->start), region->bytes}.holds(address, bytes)) continue;
    call.touched_fifo_data |= region->is_fifo_object;
    return region;
  }
  check_outside_buffers(call, address, bytes, is_store);
  return nullptr;
}

inline void scalar_access(const void* address, size_t bytes, bool is_store) {
  if (!running) return;
  const Region* region = check(*running, address, bytes, 1, is_store);
  ++running->scalar_accesses[is_store];
  if (!region) return;
  running->scalar_accesses_to_fifos[is_store] += region->is_fifo_object;
  if (!is_store) aie_sim::core.counters.last_loaded = aie_sim::signature(*static_cast<const uint8_t*>(address));
}

inline bool vector_access(const void* address, size_t bytes, size_t alignment, bool is_store) {
  Activation* call = running;
  // Every buffer starts a block of memory, so the rest of its last block belongs to no other.
  const bool is_one_block = bytes == chip::access_bytes && alignment == chip::access_bytes;
  if (!call || !check(*call, address, is_one_block ? kWordBytes : bytes, alignment, is_store)) return false;
  call->vector_bytes[is_store] += bytes;
  return true;
}

void unaligned_access(const char* call, const void* pointer, size_t bytes, size_t alignment, bool is_store) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  static std::atomic_flag has_warned = ATOMIC_FLAG_INIT;
  if (!running || address % alignment == 0 || has_warned.test_and_set()) return;
  warn(text(access_text(*running, "misaligned access", address, bytes, is_store), "; aie::", call,
            " tells the compiler that this is a multiple of ", alignment, ", so use fortlift_unaligned.h"));
}

// A copy of a whole vector or structure. Those on the stack are the host compiler's doing: a core has registers for
// them.
void block_access(const void* address, size_t bytes, bool is_store) {
  if (!bytes || !vector_access(address, bytes, 1, is_store)) return;
  (is_store ? aie_sim::core.counters.store : aie_sim::core.counters.load) +=
      (bytes + chip::access_bytes - 1) / chip::access_bytes;
}

// memcpy and its kin, which the compiler also uses for one element of a type that is not the memory's.
void library_access(const void* address, size_t bytes, bool is_store) {
  if (bytes > 0 && bytes <= sizeof(uint64_t)) return scalar_access(address, bytes, is_store);
  block_access(address, bytes, is_store);
}

// One operation of the source may be hundreds of a library's, so vector work counts only as far as it moves data.
// Integer arithmetic on data cannot be told from that on counters, so each element moved alone stands for one.
void count_elements(const Activation& call, const aie_sim::Counters& used, Usage& usage) {
  constexpr uint64_t kLanes = chip::vector_bytes / kWordBytes, kMostOperands = 4;
  // A loaded scalar that is broadcast is an operand in every lane, unless a single lane is all that is read back.
  uint64_t broadcasts = used.broadcast_loads - std::min(used.broadcast_loads, kMostOperands * used.scalar_elements);
  uint64_t moved = std::max(call.vector_bytes[0] / kWordBytes + kLanes * broadcasts, call.vector_bytes[1] / kWordBytes);
  usage.vector_elements += std::min(used.vector_elements, moved);
  uint64_t loads = call.scalar_accesses_to_fifos[0] - std::min(call.scalar_accesses_to_fifos[0], broadcasts);
  usage.scalar_elements += std::max(
      {fortlift_core_scalar_work.float_operations, loads, used.scalar_elements, call.scalar_accesses_to_fifos[1]});
}

int64_t cycles(const Activation& call, const aie_sim::Counters& used) {
  const ScalarWork& work = fortlift_core_scalar_work;
  uint64_t scalar = used.scalar + work.beside_vectors + call.scalar_accesses[0] + call.scalar_accesses[1];
  uint64_t load = (used.load + chip::load_slots - 1) / chip::load_slots;
  return chip::rates::call + std::max({used.vector, used.move, load, used.store, scalar}) + used.stall + work.alone;
}

}  // namespace

int64_t call_kernel(const Tile& tile, const CoreImage::Call& call, const Argument* arguments,
                    const std::vector<Region>& regions, aie_sim::Core& state, Usage& usage) {
  Activation activation{tile, call.kernel, regions.data(), regions.data() + regions.size(),
                        reinterpret_cast<uintptr_t>(__builtin_frame_address(0))};
  aie_sim::core = state;
  aie_sim::core.counters = {};
  fortlift_core_scalar_work = {};
  running = &activation;
  call.function(arguments);
  running = nullptr;
  state = aie_sim::core;

  const aie_sim::Counters& used = state.counters;
  if (activation.touched_fifo_data || used.vector_elements) {
    usage.cores |= 1u << (chip::core_rows * tile.column + tile.row - chip::first_core_row);
    count_elements(activation, used, usage);
  }
  return cycles(activation, used);
}

}  // namespace fortlift::simulator

void aie_sim::check_access(const void* address, size_t bytes, size_t alignment, bool is_store) {
  fortlift::simulator::vector_access(address, bytes, alignment, is_store);
}

void aie_sim::check_unaligned(const char* call, const void* address, size_t bytes, size_t alignment, bool is_store) {
  fortlift::simulator::unaligned_access(call, address, bytes, alignment, is_store);
}

// The hooks that counting.py points a kernel's loads, stores and block moves at.
extern "C" {
using fortlift::simulator::block_access;
using fortlift::simulator::library_access;
using fortlift::simulator::scalar_access;

void fortlift_core_load1(const void* address) { scalar_access(address, 1, false); }
void fortlift_core_load2(const void* address) { scalar_access(address, 2, false); }
void fortlift_core_load4(const void* address) { scalar_access(address, 4, false); }
void fortlift_core_load8(const void* address) { scalar_access(address, 8, false); }
void fortlift_core_load16(const void* address) { block_access(address, 16, false); }
void fortlift_core_loadN(const void* address, size_t bytes) { library_access(address, bytes, false); }
void fortlift_core_store1(const void* address) { scalar_access(address, 1, true); }
void fortlift_core_store2(const void* address) { scalar_access(address, 2, true); }
void fortlift_core_store4(const void* address) { scalar_access(address, 4, true); }
void fortlift_core_store8(const void* address) { scalar_access(address, 8, true); }
void fortlift_core_store16(const void* address) { block_access(address, 16, true); }
void fortlift_core_storeN(const void* address, size_t bytes) { library_access(address, bytes, true); }

void* fortlift_core_memmove(void* to, const void* from, size_t bytes) {
  library_access(from, bytes, false);
  library_access(to, bytes, true);
  return std::memmove(to, from, bytes);
}

void* fortlift_core_memcpy(void* to, const void* from, size_t bytes) { return fortlift_core_memmove(to, from, bytes); }

void* fortlift_core_memset(void* to, int byte, size_t bytes) {
  library_access(to, bytes, true);
  return std::memset(to, byte, bytes);
}
}
