#include "kernel_call.h"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "fortlift_chip.h"
#include "memory.h"
#include "stopwatch.h"

aie_sim::Core aie_sim::core;

namespace fortlift::simulator {
namespace {

constexpr uintptr_t kDeepestStack = 1 << 20;

struct Activation {
  const Tile* tile;
  const std::string* kernel;
  const Region* first_region;
  const Region* last_region;
  uintptr_t stack_top;
  // These are indexed by `is_store`.
  uint64_t scalar_accesses_to_fifos[2] = {};
  uint64_t vector_bytes[2] = {};        // in buffers and FIFOs
  const Region* vector_region[2] = {};  // of the last access, which is likely to be that of the next
  bool touched_fifo_data = false;
};

Activation running;

// The linker may give host code a kernel's copy of an inline function, so the hooks can also be called outside a
// kernel, even while one runs. A thread_local would be slow, or limit how many libraries a process can load.
[[gnu::used]] std::atomic<const void*> running_thread asm("fortlift_core_thread") = nullptr;

inline bool is_in_kernel() { return running_thread.load(std::memory_order_relaxed) == __builtin_thread_pointer(); }

// The `__restrict` parameters that the running kernel has met. Each names the one that was innermost before it.
struct Promise {
  uint32_t address, outer;
};
std::vector<Promise> promises;

// An access is taken to be based on the nearest such parameter below it in its buffer.
timing::Place locate(uint32_t address, uint32_t bytes, uint32_t promise) {
  for (const Region* region = running.first_region; region != running.last_region; ++region) {
    const uint32_t start = reinterpret_cast<uintptr_t>(region->start), offset = address - start;
    if (offset >= region->bytes) continue;
    uint32_t based_on = 0;
    for (; promise; promise = promises[promise - 1].outer) {
      const uint32_t from = promises[promise - 1].address - start;
      if (from / chip::access_bytes <= offset / chip::access_bytes) based_on = std::max(based_on, from + 1);
    }
    return {timing::Place::Memory::buffer, region->start, based_on ? start + based_on : 0, address, bytes};
  }
  return {timing::Place::Memory::own, nullptr, 0, address, bytes};
}

timing::Stopwatch& stopwatch() {
  static auto* const only = new timing::Stopwatch(locate);  // a kernel may run as the program ends
  return *only;
}

[[gnu::noinline]] void catch_up() { stopwatch().catch_up(); }

inline aie_sim::Origin log_access(aie_sim::Operation operation, size_t width, const void* address,
                                  aie_sim::Origin stored) {
  aie_sim::Log& log = aie_sim::log;
  const aie_sim::Origin origin = ++log.last;
  const auto place = uint32_t(reinterpret_cast<uintptr_t>(address));
  log.entries[origin % log.length] = {operation, uint8_t(width), 0, {stored, place, log.promise}};
  if (width != 1) log.landmarks[log.landmark_count++] = origin;
  if (int32_t(origin - log.read_by) > 0) catch_up();
  return origin;
}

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
  return text(*call.tile, ": ", fault, ": ", *call.kernel, is_store ? " stores " : " loads ", bytes, " bytes ", where);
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

inline bool holds(const Region& region, uintptr_t address, size_t bytes) {
  return Span{reinterpret_cast<uintptr_t>(region.start), region.bytes}.holds(address, bytes);
}

// Returns the buffer or object that holds the bytes, or null for the stack and constant tables.
inline const Region* check(Activation& call, uintptr_t address, size_t bytes, bool is_store) {
  for (const Region* region = call.first_region; region != call.last_region; ++region) {
    if (!holds(*region, address, bytes)) continue;
    call.touched_fifo_data |= region->is_fifo_object;
    return region;
  }
  check_outside_buffers(call, address, bytes, is_store);
  return nullptr;
}

inline void scalar_access(const void* address, size_t bytes, bool is_store) {
  if (!is_in_kernel()) return;
  const Region* region = check(running, reinterpret_cast<uintptr_t>(address), bytes, is_store);
  using aie_sim::Operation;
  const bool is_on_stack = !region && running.stack_top - reinterpret_cast<uintptr_t>(address) < kDeepestStack;
  const auto origin = log_access(is_store ? Operation::scalar_store : Operation::scalar_load, !is_on_stack, address, 0);
  if (!region) return;
  running.scalar_accesses_to_fifos[is_store] += region->is_fifo_object;
  if (is_store) return;
  aie_sim::core.counters.last_loaded = aie_sim::signature(*static_cast<const uint8_t*>(address));
  aie_sim::core.counters.last_load = origin;
}

inline bool vector_access(const void* pointer, size_t bytes, size_t alignment, bool is_store) {
  if (!is_in_kernel()) return false;
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address & (alignment - 1)) fail_alignment(running, address, bytes, alignment, is_store);
  // Every buffer starts a block of memory, so the rest of its last block belongs to no other.
  const size_t checked = bytes == chip::access_bytes && alignment == chip::access_bytes ? kWordBytes : bytes;
  const Region*& region = running.vector_region[is_store];
  if (!region || !holds(*region, address, checked)) region = check(running, address, checked, is_store);
  if (!region) return false;
  running.vector_bytes[is_store] += bytes;
  return true;
}

void unaligned_access(const char* call, const void* pointer, size_t bytes, size_t alignment, bool is_store) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  static std::atomic_flag has_warned = ATOMIC_FLAG_INIT;
  if (!is_in_kernel() || address % alignment == 0 || has_warned.test_and_set()) return;
  warn(text(access_text(running, "misaligned access", address, bytes, is_store), "; aie::", call,
            " tells the compiler that this is a multiple of ", alignment, ", so use fortlift_unaligned.h"));
}

// A copy of a whole vector or structure. Those on the stack are the host compiler's doing: a core has registers for
// them.
void block_access(const void* address, size_t bytes, bool is_store) {
  if (!bytes || !vector_access(address, bytes, 1, is_store)) return;
  constexpr size_t kMostBytes = 128 * chip::access_bytes;  // that fit one entry
  for (size_t done = 0; done < bytes; done += kMostBytes) {
    const size_t width = (std::min(bytes - done, kMostBytes) + chip::access_bytes - 1) / chip::access_bytes;
    const char* place = static_cast<const char*>(address) + done;
    if (is_store) {
      log_access(aie_sim::Operation::store, width, place, aie_sim::log.native);
    } else {
      aie_sim::log.native = log_access(aie_sim::Operation::load, width, place, 0);
    }
  }
}

// memcpy and its kin, which the compiler also uses for one element of a type that is not the memory's.
void library_access(const void* address, size_t bytes, bool is_store) {
  if (bytes > 0 && bytes <= sizeof(uint64_t)) return scalar_access(address, bytes, is_store);
  block_access(address, bytes, is_store);
}

// One operation of the source may be hundreds of a library's, so vector work counts only as far as it moves data.
// Integer arithmetic on data cannot be told from that on counters, so each element moved alone stands for one.
void count_elements(const Activation& call, const aie_sim::Counters& used, uint64_t scalar_floats, Usage& usage) {
  constexpr uint64_t kLanes = chip::vector_bytes / kWordBytes, kMostOperands = 4;
  // A loaded scalar that is broadcast is an operand in every lane, unless a single lane is all that is read back.
  uint64_t broadcasts = used.broadcast_loads - std::min(used.broadcast_loads, kMostOperands * used.scalar_elements);
  uint64_t moved = std::max(call.vector_bytes[0] / kWordBytes + kLanes * broadcasts, call.vector_bytes[1] / kWordBytes);
  usage.vector_elements += std::min(used.vector_elements, moved);
  uint64_t loads = call.scalar_accesses_to_fifos[0] - std::min(call.scalar_accesses_to_fifos[0], broadcasts);
  usage.scalar_elements += std::max({scalar_floats, loads, used.scalar_elements, call.scalar_accesses_to_fifos[1]});
}

}  // namespace

int64_t call_kernel(const Tile& tile, const CoreImage::Call& call, const Argument* arguments,
                    const std::vector<Region>& regions, aie_sim::Core& state, Usage& usage) {
  running = {&tile, &call.kernel, regions.data(), regions.data() + regions.size(),
             reinterpret_cast<uintptr_t>(__builtin_frame_address(0))};
  aie_sim::core = state;
  aie_sim::core.counters = {};
  promises.clear();
  stopwatch().start();
  running_thread.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  call.function(arguments);
  const timing::Stopwatch::Totals totals = stopwatch().stop();
  running_thread.store(nullptr, std::memory_order_relaxed);
  state = aie_sim::core;

  const aie_sim::Counters& used = state.counters;
  if (running.touched_fifo_data || used.vector_elements) {
    usage.cores |= 1u << (chip::core_rows * tile.column + tile.row - chip::first_core_row);
    count_elements(running, used, totals.scalar_floats, usage);
  }
  return chip::rates::call + totals.cycles;
}

}  // namespace fortlift::simulator

void aie_sim::check_access(const void* address, size_t bytes, size_t alignment, bool is_store) {
  fortlift::simulator::vector_access(address, bytes, alignment, is_store);
#ifndef __x86_64__
  if (int32_t(log.last - log.read_by) > 0) fortlift::simulator::catch_up();  // no block calls the machine
#endif
}

void aie_sim::check_unaligned(const char* call, const void* address, size_t bytes, size_t alignment, bool is_store) {
  fortlift::simulator::unaligned_access(call, address, bytes, alignment, is_store);
}

// The hooks that counting.py points a kernel's loads, stores and block moves at.
extern "C" {
using fortlift::simulator::block_access;
using fortlift::simulator::library_access;
using fortlift::simulator::scalar_access;

// A function with a `__restrict` parameter begins, or ends.
void fortlift_core_restrict(const volatile void* parameter) {
  using fortlift::simulator::promises;
  if (!fortlift::simulator::is_in_kernel()) return;
  promises.push_back({uint32_t(reinterpret_cast<uintptr_t>(parameter)), aie_sim::log.promise});
  aie_sim::log.promise = promises.size();
}

void fortlift_core_unrestrict(void*) {
  if (fortlift::simulator::is_in_kernel())
    aie_sim::log.promise = fortlift::simulator::promises[aie_sim::log.promise - 1].outer;
}

[[gnu::used, gnu::visibility("hidden")]] void fortlift_core_catch_up() { fortlift::simulator::catch_up(); }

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

#ifdef __x86_64__
static_assert(offsetof(aie_sim::Log, entries) == 16 && offsetof(aie_sim::Log, landmark_count) == 0x100010);

// Each basic block of a kernel calls this with its facts in r11. It logs them, and changes no other register or flag.
asm(R"(
  .pushsection .text
  .globl fortlift_core_block
  .type fortlift_core_block, @function
fortlift_core_block:
  pushq %rax
  pushq %rcx
  pushq %rdx
  seto %al
  lahf
  movq %fs:0, %rcx
  cmpq fortlift_core_thread(%rip), %rcx
  jne 1f
  movq _ZN7aie_sim3logE@GOTPCREL(%rip), %rdx
  movl (%rdx), %ecx
  incl %ecx
  movl %ecx, (%rdx)
  movzwl %cx, %ecx
  addl %ecx, %ecx
  movq $0, 16(%rdx,%rcx,8)
  movq %r11, 24(%rdx,%rcx,8)
  movl 0x100010(%rdx), %ecx
  incl 0x100010(%rdx)
  movl (%rdx), %r11d
  movl %r11d, 0x100014(%rdx,%rcx,4)
  subl 4(%rdx), %r11d
  jns 2f
1:
  addb $127, %al
  sahf
  popq %rdx
  popq %rcx
  popq %rax
  ret
2:
  .irp saved, rax, rsi, rdi, r8, r9, r10, rbp
  pushq %\saved
  .endr
  movq %rsp, %rbp
  subq $832, %rsp
  andq $-64, %rsp
  .irp header, 512, 520, 528, 536, 544, 552, 560, 568
  movq $0, \header(%rsp)
  .endr
  movl $6, %eax
  xorl %edx, %edx
  xsave (%rsp)
  call fortlift_core_catch_up
  movl $6, %eax
  xorl %edx, %edx
  xrstor (%rsp)
  movq %rbp, %rsp
  .irp saved, rbp, r10, r9, r8, rdi, rsi, rax
  popq %\saved
  .endr
  jmp 1b
  .size fortlift_core_block, . - fortlift_core_block
  .popsection
)");
#endif
