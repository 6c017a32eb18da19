// gfortran makes a function of a region's text, and hands libgomp that function and the address of each variable. The
// link sends that call here, with --wrap. As an offloading libgomp would, we pass on the device's addresses.
#include <algorithm>
#include <cstring>
#include <list>
#include <utility>

#include "data/descriptor.h"
#include "device.h"
#include "elements.h"
#include "cpu/private_copy.h"
#include "cpu/view.h"
#include "report/copies.h"
#include "report/occasion.h"

extern "C" void __real_GOMP_target_ext(int device, void (*text)(void*), std::size_t count, char** addresses,
                                       std::size_t* sizes, unsigned short* kinds, unsigned flags, void** depend,
                                       void** arguments);
extern "C" void __real_GOMP_target_data_ext(int device, std::size_t count, char** addresses, std::size_t* sizes,
                                            unsigned short* kinds);

namespace fortlift {
namespace {

// What an address stands for. The numbers are those of gomp-constants.h, which are part of libgomp's ABI.
enum class Passed { data, descriptor, pointer, private_data, private_value, to_be_replaced };

constexpr unsigned short already_copied = 0x01;  // GOMP_MAP_TO, whose address libgomp passes on as it is

Passed passed_as(unsigned short kind) {
  switch (kind & 0xff) {
    case 0x04:                          // GOMP_MAP_POINTER
    case 0x1d:                          // GOMP_MAP_ALWAYS_POINTER
    case 0x1e: return Passed::pointer;  // GOMP_MAP_POINTER_TO_ZERO_LENGTH_ARRAY_SECTION
    case 0x05: return Passed::descriptor;
    case 0x0c: return Passed::private_data;
    case 0x0d: return Passed::private_value;
    case 0x0e:  // GOMP_MAP_USE_DEVICE_PTR, and the same for an optional argument
    case 0x10: return Passed::to_be_replaced;
    default: return Passed::data;
  }
}

class Addresses {
 public:
  Addresses(std::size_t count, char** addresses, const std::size_t* sizes, const unsigned short* kinds)
      : changed(addresses, addresses + count), kinds(kinds, kinds + count), given_(addresses), sizes_(sizes) {}

  std::vector<char*> changed;
  std::vector<unsigned short> kinds;

  // Returns the bases of the variables that have to move, but whose addresses are not among these.
  std::vector<char*> turn_to_device(const View& view) {
    named_.clear();
    substitutes_.clear();
    leads_on_ = -1;
    for (const Object& object : view.objects()) {
      if (object.item.has(named) && object.shift()) named_.push_back({&object, false});
    }
    for (std::size_t i = 0; i < changed.size(); ++i) changed[i] = given_[i] ? on_device(i) : nullptr;
    std::vector<char*> missing;
    for (const Named& each : named_) {
      if (!each.is_passed) missing.push_back(each.object->item.array.base);
    }
    return missing;
  }

  void take_back(const View& view) const {
    for (const auto& [object, hosts, used, bytes] : substitutes_)
      view.redirections().take_back(*object, hosts, used, bytes);
  }

  // gfortran 12 copies only the address or the descriptor of some firstprivate arrays, and no component. Among
  // the host's threads it may give the wrong size, and the address of a pointer where the text expects the elements.
  void make_private(const Item& item) {
    for (std::size_t i = 0; i < changed.size(); ++i) {
      const Passed passed = passed_as(kinds[i]);
      if (!given_[i] || (passed != Passed::private_data && passed != Passed::private_value)) continue;
      const bool is_direct = given_[i] == item.array.base;
      const bool leads_to_it = !is_direct && passed == Passed::private_data &&
                               (item.array.rank || is_descriptor(i, item)) && load<char*>(given_[i]) == item.array.base;
      if (!is_direct && !leads_to_it) continue;
      char* const descriptor = leads_to_it && is_descriptor(i, item) ? given_[i] : nullptr;
      changed[i] = private_copies_.emplace_back(item, descriptor).address();
      kinds[i] = already_copied;
    }
  }

 private:
  struct Named {
    const Object* object;
    bool is_passed;
  };

  // A descriptor or a pointer that the text has in place of the host's.
  struct Substitute {
    const Object* object;
    char *hosts, *used;
    Index bytes;
  };

  bool is_descriptor(std::size_t i, const Item& item) const {
    return Index(sizes_[i]) == descriptor_bytes(item.array.rank);
  }

  char* on_device(std::size_t i) {
    char* const given = given_[i];
    const Index bytes = sizes_[i];
    switch (passed_as(kinds[i])) {
      case Passed::descriptor: leads_on_ = i; return through_descriptor(given, used_bytes(given, bytes));
      case Passed::pointer:
        // A descriptor is followed by the pointer in it, and that by the pointer to it if it is a dummy argument.
        if (i && leads_on_ == i - 1 && given == given_[i - 1]) return changed[leads_on_++];
        if (i && leads_on_ == i - 1 && load<char*>(given) == given_[i - 1]) {
          return leading_to(changed[leads_on_++], given, sizeof given);
        }
        leads_on_ = i;
        return through(given, sizeof given, [](const Item&) { return true; });
      case Passed::data:
        if (char* moved = moved_block(given, bytes)) return moved;
        // What is larger than a variable, and starts with it, is the frame of the internal procedures.
        if (auto* object = based_at(given, [&](const Item& item) { return bytes == whole_bytes(item); })) {
          return object->item.array.base + object->shift();
        }
        return through_box(i);
      default: return given;
    }
  }

  // Among several variables with one base, a descriptor belongs to the one of its own rank.
  char* through_descriptor(char* first, Index bytes) {
    const auto has_its_rank = [&](const Item& item) { return descriptor_bytes(item.array.rank) == bytes; };
    char* const used = through(first, bytes, has_its_rank);
    return used != first ? used : through(first, bytes, [](const Item&) { return true; });
  }

  char* through_box(std::size_t i) {
    const Index bytes = sizes_[i];
    const auto is_its_box = [&](const Item& item) {
      const Index beyond = bytes - descriptor_bytes(item.array.rank);
      return item.has(boxed) && 0 <= beyond && beyond <= Index(2 * sizeof(char*));
    };
    const auto may_be_box = [&](const Named& each) { return is_its_box(each.object->item); };
    if (std::none_of(named_.begin(), named_.end(), may_be_box)) return given_[i];
    char* const box = through(given_[i], bytes, is_its_box);
    if (box != given_[i]) leads_on_ = i;
    return box;
  }

  // An assumed-rank array's descriptor is said to have room for every rank, and has not.
  static Index used_bytes(const char* descriptor, Index bytes) {
    const bool is_any_rank = bytes == descriptor_bytes(max_rank);
    const Index dimensions = descriptor[offsetof(Descriptor, rank)] * sizeof(Descriptor::dimensions[0]);
    return is_any_rank ? offsetof(Descriptor, dimensions) + dimensions : bytes;
  }

  static Index whole_bytes(const Item& item) {
    Index bytes = item.element_bytes;
    for (int d = 0; d < item.array.rank; ++d) bytes *= item.array.extent[d];
    return bytes;
  }

  // Returns null unless a variable that passes the test has this base.
  template <class Test>
  const Object* based_at(char* base, Test test) {
    const Object* found = nullptr;
    for (Named& each : named_) {
      const Item& item = each.object->item;
      // The descriptor of what a callee uses too has been changed already.
      if ((base != item.array.base && base != item.array.base + each.object->shift()) || !test(item)) continue;
      each.is_passed = true;
      found = each.object;
    }
    return found;
  }

  char* moved_block(char* first, Index bytes) {
    char* moved = nullptr;
    for (Named& each : named_) {
      const Item& item = each.object->item;
      if (!item.block || item.array.base < first || item.array.base >= first + bytes) continue;
      each.is_passed = true;
      moved = first + each.object->shift();
    }
    return moved;
  }

  // This serves for bytes that start with a variable's base.
  template <class Test>
  char* through(char* first, Index bytes, Test test) {
    const Object* const object = based_at(load<char*>(first), test);
    char* const used = object ? leading_to(object->item.array.base + object->shift(), first, bytes) : first;
    if (used != first && bytes >= descriptor_bytes(object->item.array.rank))
      substitutes_.push_back({object, first, used, bytes});
    return used;
  }

  char* leading_to(char* target, char* first, Index bytes) {
    if (target == load<char*>(first)) return first;
    char* const copy = copy_of(first, bytes);
    store(copy, target);
    return copy;
  }

  char* copy_of(const char* first, Index bytes) { return copies_.emplace_back(first, first + bytes).data(); }

  char** const given_;
  const std::size_t* const sizes_;
  std::vector<Named> named_;
  std::vector<Substitute> substitutes_;
  std::size_t leads_on_ = -1;  // the last address that held another, and so may be what the next one points to
  std::list<std::vector<char>> copies_;
  std::list<PrivateCopy> private_copies_;
};

void turn_to_device(Construct& region, Addresses& addresses) {
  const bool was_open = region.view != nullptr;
  const std::vector<char*> missing = addresses.turn_to_device(view_of(region));
  if (missing.empty() || was_open) return;
  // The text does not use these, or else it uses them at the host's address.
  region.view.reset();
  for (Item& item : region.items) {
    if (item.has(named) && std::count(missing.begin(), missing.end(), item.array.base)) item.roles |= exposed;
  }
  addresses.turn_to_device(view_of(region));
}

// The address is a variable's base, which may lie outside its mapped section, or the value of a C pointer.
char* device_address(const Construct& construct, char* host) {
  Entries found;
  for (const Item& item : construct.items) {
    if (item.has(named) && item.array.base == host) found = pieces_of(construct, item);
  }
  if (found.empty()) found = overlapping(Span::of_bytes(host, 1));
  return found.empty() ? host : found[0]->address_for_program(host);
}

thread_local void (*due_text)(void*);

// libgomp runs a text with fresh control variables, so only here can they be marked.
void run_as_device(void* addresses) {
  enter_region();
  due_text(addresses);
}

}  // namespace

extern "C" void __wrap_GOMP_target_ext(int device, void (*text)(void*), std::size_t count, char** given,
                                       std::size_t* sizes, unsigned short* kinds, unsigned flags, void** depend,
                                       void** arguments) {
  Construct* const region = current_construct();
  const Occasion occasion("cpu_region", region && region->reach ? region->place : nullptr);
  finish_deferred_work();
  if (!region || !region->reach || region->is_in_text) {  // a region that fortlift did not compile
    return __real_GOMP_target_ext(device, text, count, given, sizes, kinds, flags, depend, arguments);
  }
  Addresses addresses(count, given, sizes, kinds);
  if (region->is_separate) turn_to_device(*region, addresses);
  for (const Item& item : region->items) {
    if (item.span.empty()) continue;
    record_change_on_device(item.span);
    if (item.has(firstprivate)) addresses.make_private(item);
    if (item.has(local) && item.has(written)) view_of(*region);
  }
  region->text_is_due = false;
  region->is_in_text = true;
  due_text = text;
  __real_GOMP_target_ext(device, !region->why_host || inside_region() ? run_as_device : text, count,
                         addresses.changed.data(), sizes, addresses.kinds.data(), flags, depend, arguments);
  region->is_in_text = false;
  if (region->view) addresses.take_back(*region->view);
}

// For use_device_addr and use_device_ptr, gfortran reads the addresses back.
extern "C" void __wrap_GOMP_target_data_ext(int device, std::size_t count, char** addresses, std::size_t* sizes,
                                            unsigned short* kinds) {
  __real_GOMP_target_data_ext(device, count, addresses, sizes, kinds);
  const Construct* const construct = current_construct();
  if (!construct || construct->reach || !construct->is_separate) return;
  DeviceLock lock;
  for (std::size_t i = 0; i < count; ++i) {
    if (passed_as(kinds[i]) == Passed::to_be_replaced && addresses[i]) {
      addresses[i] = device_address(*construct, addresses[i]);
    }
  }
}

}  // namespace fortlift
