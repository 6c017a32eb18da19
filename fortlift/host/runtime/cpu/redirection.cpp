#include "cpu/redirection.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "data/descriptor.h"
#include "device.h"
#include "elements.h"

// The link sends calls of free and realloc to the end of this file, with --wrap.
extern "C" void __real_free(void* memory);
extern "C" void* __real_realloc(void* memory, std::size_t bytes);

namespace fortlift {
namespace {

std::atomic<Redirections*> in_force{nullptr};

std::string redirected(const Object& object) {
  std::string bytes = object.descriptor;
  store(bytes.data(), load<char*>(bytes.data()) + object.shift());
  return bytes;
}

bool is_at(const char* address, const std::string& bytes) {
  return std::memcmp(address, bytes.data(), bytes.size()) == 0;
}

bool has_same_shape(const Item& item, const char* descriptor) {
  Descriptor now{};
  std::memcpy(&now, descriptor, descriptor_bytes(item.array.rank));
  const Argument array = array_of(now, item.array.rank, item.element_bytes);
  return std::equal(array.extent, array.extent + array.rank, item.array.extent) &&
         Index(malloc_usable_size(now.base)) >= item.span.bytes();
}

// A region's own threads end before it does, so only they may look.
const Object* kept(void* memory) {
  Redirections* const redirections = in_force;
  return redirections && inside_region() ? redirections->keep(memory) : nullptr;
}

}  // namespace

Redirections::Redirections(const char* place, const std::vector<Object>& objects) : place_(place), objects_(objects) {
  for (const Object& object : objects) redirect(object);
  if (std::none_of(objects.begin(), objects.end(), [](const Object& each) { return each.shift(); })) return;
  for (const Object& object : objects) {
    const bool is_needed = object.shift() || object.slot.link || object.item.layout;
    if (is_needed && !object.item.span.empty()) bases_.push_back({object.item.array.base + object.shift(), &object});
  }
  std::sort(bases_.begin(), bases_.end());
  in_force = this;
}

// A structure comes before its components, whose descriptors it may bring.
Redirections::~Redirections() {
  in_force = nullptr;
  for (Patch& patch : patches_) {
    undo(patch);
    if (patch.loan) give_back(patch);
  }
}

void Redirections::redirect(const Object& object) {
  char* const descriptor = object.item.descriptor;
  if (!descriptor) return;
  const std::string bytes = redirected(object);
  const auto holder = entry_with(descriptor, bytes.size());
  const bool changes_the_hosts = !holder && object.shift() && !is_at(descriptor, bytes);
  patches_.push_back({&object, holder, changes_the_hosts ? std::make_unique<Loan>(descriptor, bytes.size()) : nullptr});
  if (holder || changes_the_hosts) bytes.copy(holder ? holder->on_device(descriptor) : descriptor, bytes.size());
  if (char* length = object.slot.length; holder && length && holder->span.contains(length, sizeof(Index))) {
    std::memmove(holder->on_device(length), holder->on_host(length), sizeof(Index));
  }
}

void Redirections::undo(const Patch& patch) const {
  const auto& [object, holder, loan] = patch;
  char* const descriptor = object->item.descriptor;
  char* const used = holder ? holder->on_device(descriptor) : descriptor;
  const std::string& before = object->descriptor;
  if (is_at(used, before)) return;
  if (is_at(used, redirected(*object)) || !follow_change(*object, used)) {
    before.copy(used, before.size());
  } else if (holder && object->is_pointer_component()) {
    holder->repointed.insert(descriptor);
  } else if (holder) {
    std::memmove(holder->on_host(descriptor), used, before.size());
  }
}

// Another thread may have changed the descriptor meanwhile. That stands, unless the text has changed it too.
void Redirections::give_back(Patch& patch) const {
  char* const descriptor = patch.object->item.descriptor;
  const std::string after(descriptor, patch.object->descriptor.size());
  patch.loan.reset();
  if (after != patch.object->descriptor) after.copy(descriptor, after.size());
}

void Redirections::take_back(const Object& object, char* hosts, char* used, Index bytes) const {
  const bool has_changed = load<char*>(used) != object.item.array.base + object.shift();
  if (has_changed && follow_change(object, used)) std::memcpy(hosts, used, bytes);
}

// Returns whether the descriptor now leads to other data. If so, it is left with a host address, as all are outside
// a region.
bool Redirections::follow_change(const Object& object, char* used) const {
  char* const target = load<char*>(used);
  const auto holds_it = [&](const Object& each) {
    return target && each.shift() && each.item.span.contains(target - each.shift(), 1);
  };
  if (const auto owner = std::find_if(objects_.begin(), objects_.end(), holds_it); owner != objects_.end()) {
    store(used, target - owner->shift());
    return true;
  }
  if (!is_freed(object)) return true;
  const Item& item = object.item;
  if (target && !object.is_partial && item.span.dense() && has_same_shape(item, used)) {
    std::memcpy(item.span.begin + object.shift(), target + (item.span.begin - item.array.base), item.span.bytes());
    __real_free(target);
    return false;
  }
  if (object.shift()) {
    fail("%s: this region deallocates or reshapes %s, or a part of it, while that is mapped", decoded(place_).c_str(),
         decoded(item.name).c_str());
  }
  return true;
}

bool Redirections::is_freed(const Object& object) const {
  const auto found = std::lower_bound(bases_.begin(), bases_.end(), Base{object.item.array.base + object.shift(), {}});
  return found != bases_.end() && found->address == object.item.array.base + object.shift() && found->is_freed;
}

const Object* Redirections::keep(void* memory) {
  const auto found = std::lower_bound(bases_.begin(), bases_.end(), Base{static_cast<char*>(memory), {}});
  if (found == bases_.end() || found->address != memory) return nullptr;
  found->is_freed = true;
  return found->object;
}

extern "C" void __wrap_free(void* memory) {
  if (!kept(memory)) __real_free(memory);
}

extern "C" void* __wrap_realloc(void* memory, std::size_t bytes) {
  const Object* const object = kept(memory);
  if (!object) return __real_realloc(memory, bytes);
  void* const fresh = std::malloc(bytes);
  if (fresh && !object->is_partial) std::memcpy(fresh, memory, std::min<Index>(bytes, object->item.span.bytes()));
  return fresh;
}

}  // namespace fortlift
