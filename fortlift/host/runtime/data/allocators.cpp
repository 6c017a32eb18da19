// OpenMP's ALLOCATE directive. gfortran gives every array back with `free`, so no allocator's own memory can serve.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "data/descriptor.h"

extern "C" {
void* omp_alloc(std::size_t bytes, std::uintptr_t allocator);
void omp_free(void* memory, std::uintptr_t allocator);
}

namespace fortlift {
namespace {

// libgomp does not tell an allocator's traits. What several of its blocks all have is at least its alignment.
std::uintptr_t alignment_of(std::uintptr_t allocator) {
  void* blocks[4];
  std::uintptr_t bits = 0;
  for (void*& block : blocks) bits |= reinterpret_cast<std::uintptr_t>(block = omp_alloc(1, allocator));
  for (void* block : blocks) omp_free(block, allocator);
  return bits & -bits;
}

}  // namespace

extern "C" {

// Moves an array that has just been allocated, unless it is aligned already.
void fortlift_align(Descriptor* array, Index allocator, Index least) {
  const std::uintptr_t alignment = std::max<std::uintptr_t>({alignment_of(allocator), std::uintptr_t(least), 1});
  if (reinterpret_cast<std::uintptr_t>(array->base) % alignment == 0) return;
  const Argument shape = array_of(*array, array->rank, array->element_bytes);
  Index bytes = array->element_bytes;
  for (int d = 0; d < shape.rank; ++d) bytes *= shape.extent[d];
  void* aligned;
  if (posix_memalign(&aligned, alignment, std::max<Index>(bytes, 1))) fail("no memory for an aligned array");
  std::memcpy(aligned, array->base, bytes);
  std::free(array->base);
  array->base = static_cast<char*>(aligned);
}

// It cannot be BIND(C), so a flag may give it any of three names.
decltype(fortlift_align) fortlift_align_ __attribute__((alias("fortlift_align")));
decltype(fortlift_align) fortlift_align__ __attribute__((alias("fortlift_align")));

}  // extern "C"
}  // namespace fortlift
