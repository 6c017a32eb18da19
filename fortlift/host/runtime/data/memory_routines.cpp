// OpenMP's device memory routines. The host address of mapped data also serves as its device address.
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <vector>

#include "device.h"
#include "data/table.h"

extern "C" void GOMP_taskwait_depend(void** dependences);

namespace fortlift {
namespace {

char* bytes_at(const void* pointer) { return static_cast<char*>(const_cast<void*>(pointer)); }

bool exists(int device) { return is_device(device) || is_host(device); }

std::shared_ptr<Entry> entry_at(const void* pointer) { return entry_with(bytes_at(pointer), 1); }

char* resolve(const void* pointer, std::size_t offset, int device) {
  char* address = bytes_at(pointer) + offset;
  auto entry = is_device(device) ? entry_at(address) : nullptr;
  return entry ? entry->on_device(address) : address;
}

// An asynchronous copy is made at once, after the tasks that it depends on. Each object has two words.
void wait_for(int count, void** objects) {
  if (count <= 0 || !objects) return;
  // libgomp's list: a zero, the number of entries, how many are of each plain kind, and then the objects.
  std::vector<void*> list{nullptr, reinterpret_cast<void*>(Index{count}), nullptr, nullptr, nullptr};
  for (int k = 0; k < count; ++k) list.push_back(objects + 2 * k);
  GOMP_taskwait_depend(list.data());
}

}  // namespace

extern "C" {

void* omp_target_alloc(std::size_t bytes, int device) {
  if (!exists(device) || bytes == 0 || bytes > PTRDIFF_MAX / 2) return nullptr;
  DeviceLock lock;
  char* memory = allocate_device(bytes);
  if (!memory) return nullptr;
  poison(memory, bytes);
  if (is_device(device)) add_entry(Span::of_bytes(memory, bytes), memory)->permanent = true;  // its own copy
  return memory;
}

void omp_target_free(void* memory, int device) {
  if (!memory || !exists(device)) return;
  DeviceLock lock;
  if (auto entry = entry_at(memory); entry && entry->memory() == memory) remove_entry(entry);
  free_device(bytes_at(memory));
}

int omp_target_is_present(const void* pointer, int device) {
  if (!is_device(device)) return is_host(device);
  DeviceLock lock;
  return unified_memory() || entry_at(pointer);
}

int omp_target_is_accessible(const void*, std::size_t, int device) {
  return is_host(device) || (is_device(device) && unified_memory());
}

void* omp_get_mapped_ptr(const void* pointer, int device) {
  if (!omp_target_is_present(pointer, device)) return nullptr;
  DeviceLock lock;
  const auto entry = is_device(device) && !unified_memory() ? entry_at(pointer) : nullptr;
  return entry ? entry->address_for_program(bytes_at(pointer)) : bytes_at(pointer);
}

int omp_target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t to_offset, std::size_t from_offset,
                      int to_device, int from_device) {
  if (!exists(to_device) || !exists(from_device)) return EINVAL;
  DeviceLock lock;
  record_host_work(HostWork::copy, bytes);
  if (bytes) std::memmove(resolve(to, to_offset, to_device), resolve(from, from_offset, from_device), bytes);
  return 0;
}

int omp_target_memcpy_rect(void* to, const void* from, std::size_t element, int rank, const std::size_t* volume,
                           const std::size_t* to_offsets, const std::size_t* from_offsets,
                           const std::size_t* to_extents, const std::size_t* from_extents, int to_device,
                           int from_device) {
  if (!to && !from) return max_rank;
  if (rank < 1 || rank > max_rank) return EINVAL;
  if (rank == 1) {
    return omp_target_memcpy(to, from, volume[0] * element, to_offsets[0] * element, from_offsets[0] * element,
                             to_device, from_device);
  }
  std::size_t to_slice = element, from_slice = element;
  for (int d = 1; d < rank; ++d) {
    to_slice *= to_extents[d];
    from_slice *= from_extents[d];
  }
  for (std::size_t i = 0; i < volume[0]; ++i) {
    int status = omp_target_memcpy_rect(bytes_at(to) + (to_offsets[0] + i) * to_slice,
                                        bytes_at(from) + (from_offsets[0] + i) * from_slice, element, rank - 1,
                                        volume + 1, to_offsets + 1, from_offsets + 1, to_extents + 1, from_extents + 1,
                                        to_device, from_device);
    if (status) return status;
  }
  return 0;
}

int omp_target_memcpy_async(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                            std::size_t from_offset, int to_device, int from_device, int count, void** objects) {
  wait_for(count, objects);
  return omp_target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
}

int omp_target_memcpy_rect_async(void* to, const void* from, std::size_t element, int rank, const std::size_t* volume,
                                 const std::size_t* to_offsets, const std::size_t* from_offsets,
                                 const std::size_t* to_extents, const std::size_t* from_extents, int to_device,
                                 int from_device, int count, void** objects) {
  wait_for(count, objects);
  return omp_target_memcpy_rect(to, from, element, rank, volume, to_offsets, from_offsets, to_extents, from_extents,
                                to_device, from_device);
}

int omp_target_associate_ptr(const void* host, const void* memory, std::size_t bytes, std::size_t offset, int device) {
  if (!is_device(device) || !host || !memory || bytes == 0) return EINVAL;
  DeviceLock lock;
  Span span = Span::of_bytes(bytes_at(host), bytes);
  char* copy = bytes_at(memory) + offset;
  if (Entries found = overlapping(span); !found.empty()) return found[0]->memory() == copy ? 0 : EINVAL;
  add_entry(span, copy)->permanent = true;
  return 0;
}

int omp_target_disassociate_ptr(const void* host, int device) {
  DeviceLock lock;
  auto entry = is_device(device) ? entry_at(host) : nullptr;
  if (!entry || entry->copy->allocation) return EINVAL;
  remove_entry(entry);
  return 0;
}

}  // extern "C"
}  // namespace fortlift
