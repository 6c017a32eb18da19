// OpenACC's routines. Being linked first, these take the place of libgomp's, which knows of no device.
// No work outlasts its directive where the program could see it, so an `async` form is the plain one.
#include <algorithm>
#include <cstring>
#include <string_view>

#include "data/descriptor.h"
#include "data/mapping.h"
#include "device.h"

extern "C" {
void* omp_target_alloc(std::size_t bytes, int device);
void omp_target_free(void* memory, int device);
void* omp_get_mapped_ptr(const void* pointer, int device);
int omp_target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t, std::size_t, int to_device, int);
int omp_target_associate_ptr(const void* host, const void* memory, std::size_t bytes, std::size_t, int device);
int omp_target_disassociate_ptr(const void* host, int device);
}

namespace fortlift {
namespace {

// The values are those of GCC's `openacc` module.
enum DeviceType { current_type = -1, no_type = 0, default_type = 1, host_type = 2, not_host_type = 4 };

bool uses_device() { return inside_region() || is_device(omp_get_default_device()); }
bool has_own_memory() { return uses_device() && !inside_region() && !unified_memory(); }
bool is_ours(int type) { return type == current_type || type == default_type || type == not_host_type; }

void choose(int type) {
  if (type == host_type || is_ours(type)) omp_set_default_device(type == host_type ? device_count() : 0);
}

Span bytes_of(void* first, Index bytes) { return Span::of_bytes(static_cast<char*>(first), first ? bytes : 0); }

Span bytes_of(const Descriptor& array) {
  return array.base ? Span::of_elements(array_of(array, array.rank, array.element_bytes), array.element_bytes) : Span();
}

// The routine's name stands for its place, as `decoded` takes it.
void carry_out(const char* routine, void (*action)(Construct&), unsigned roles, const Span& span) {
  if (!has_own_memory()) return;
  const DeviceLock lock;
  Construct construct{routine};
  construct.is_separate = true;
  construct.items.push_back({"its argument$", roles, {}, 1, false, span});
  action(construct);
}

bool is_present(const Span& span) {
  if (!has_own_memory()) return true;
  const DeviceLock lock;
  const Span sought = span.empty() ? bytes_of(span.begin, 1) : span;
  return holder_of(sought, overlapping(sought)) != nullptr;
}

}  // namespace

// A program without OpenACC may have a C function of such a name.
#define FORTLIFT_FOR_C __attribute__((weak))

#define FORTLIFT_DATA_ROUTINE(name, action, roles)                                                                     \
  FORTLIFT_FOR_C void* name(void* first, std::size_t bytes) {                                                          \
    return carry_out(#name "$", action, roles, bytes_of(first, bytes)), first;                                         \
  }                                                                                                                    \
  void name##_32_h_(void* first, const int* bytes) { carry_out(#name "$", action, roles, bytes_of(first, *bytes)); }   \
  void name##_64_h_(void* first, const Index* bytes) { carry_out(#name "$", action, roles, bytes_of(first, *bytes)); } \
  void name##_array_h_(const Descriptor* array) { carry_out(#name "$", action, roles, bytes_of(*array)); }

// The queue is a last argument, which the callee need not know of.
#define FORTLIFT_DATA_ROUTINES(name, action, roles) \
  FORTLIFT_DATA_ROUTINE(name, action, roles)        \
  FORTLIFT_DATA_ROUTINE(name##_async, action, roles)

extern "C" {

FORTLIFT_DATA_ROUTINES(acc_copyin, map_items, to)
FORTLIFT_DATA_ROUTINES(acc_create, map_items, 0)
FORTLIFT_DATA_ROUTINE(acc_present_or_copyin, map_items, to)
FORTLIFT_DATA_ROUTINE(acc_present_or_create, map_items, 0)
FORTLIFT_DATA_ROUTINES(acc_copyout, unmap_items, from)
FORTLIFT_DATA_ROUTINES(acc_copyout_finalize, unmap_items, from | remove)
FORTLIFT_DATA_ROUTINES(acc_delete, unmap_items, 0)
FORTLIFT_DATA_ROUTINES(acc_delete_finalize, unmap_items, remove)
FORTLIFT_DATA_ROUTINES(acc_update_device, update_items, to | present)
FORTLIFT_DATA_ROUTINES(acc_update_self, update_items, from | present)

FORTLIFT_FOR_C int acc_is_present(void* first, std::size_t bytes) { return is_present(bytes_of(first, bytes)); }
int acc_is_present_32_h_(void* first, const int* bytes) { return is_present(bytes_of(first, *bytes)); }
int acc_is_present_64_h_(void* first, const Index* bytes) { return is_present(bytes_of(first, *bytes)); }
int acc_is_present_array_h_(const Descriptor* array) { return is_present(bytes_of(*array)); }

FORTLIFT_FOR_C void* acc_malloc(std::size_t bytes) { return omp_target_alloc(bytes, omp_get_default_device()); }
FORTLIFT_FOR_C void acc_free(void* memory) { omp_target_free(memory, omp_get_default_device()); }
FORTLIFT_FOR_C void* acc_deviceptr(void* host) { return omp_get_mapped_ptr(host, omp_get_default_device()); }
FORTLIFT_FOR_C void acc_map_data(void* host, void* memory, std::size_t bytes) {
  omp_target_associate_ptr(host, memory, bytes, 0, omp_get_default_device());
}
FORTLIFT_FOR_C void acc_unmap_data(void* host) { omp_target_disassociate_ptr(host, omp_get_default_device()); }
FORTLIFT_FOR_C void acc_memcpy_to_device(void* memory, void* host, std::size_t bytes) {
  omp_target_memcpy(memory, host, bytes, 0, 0, omp_get_default_device(), device_count());
}
FORTLIFT_FOR_C void acc_memcpy_from_device(void* host, void* memory, std::size_t bytes) {
  omp_target_memcpy(host, memory, bytes, 0, 0, device_count(), omp_get_default_device());
}

int acc_get_num_devices_h_(const int* type) { return *type == host_type ? 1 : is_ours(*type) ? device_count() : 0; }
int acc_get_device_type_h_() { return uses_device() ? not_host_type : host_type; }
int acc_get_device_num_h_(const int*) { return 0; }
void acc_set_device_type_h_(const int* type) { choose(*type); }
void acc_set_device_num_h_(const int*, const int* type) { choose(*type); }
int acc_on_device_h_(const int* type) { return *type == (inside_region() ? not_host_type : host_type); }
void acc_init_h_(const int*) {}
void acc_shutdown_h_(const int*) {}

int acc_async_test_h_(const int*) { return true; }
int acc_async_test_all_h_() { return true; }
void acc_wait_h_(const int*) {}
void acc_wait_async_h_(const int*, const int*) {}
void acc_wait_all_h_() {}
void acc_wait_all_async_h_(const int*) {}

// The device has no memory of its own, and 0 says that a size is not known.
std::size_t acc_get_property_h_(int, int, int) { return 0; }
void acc_get_property_string_h_(int, int type, int, char* text, std::size_t length) {
  const std::string_view name = is_ours(type) ? "fortlift" : type == host_type ? "host" : "";
  std::fill(text + name.copy(text, length), text + length, ' ');
}

}  // extern "C"
}  // namespace fortlift
