// The device data environment: which host bytes have a device copy, and how many mappings hold each.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "data/exchange.h"
#include "data/span.h"

namespace fortlift {

// The one source of device memory. Fresh memory reads as NaN in both precisions, and as a huge integer.
char* allocate_device(Index bytes);
// The same for a caller that will `touch` whatever it uses.
char* allocate_untouched(Index bytes);
void free_device(char* memory);
void poison(char* first, Index bytes);

enum class Direction { to_device, to_host };

struct Entry;
using Entries = std::vector<std::shared_ptr<Entry>>;

// Device memory with the host's layout, gaps and all. Entries that overlap, as a row and a column do, share one.
struct Copy {
  char* host;  // the address that `memory` stands for
  char* memory;
  Index bytes;
  char* allocation;                       // null if the memory is the user's
  bool is_pinned = false;                 // the program has been given an address in it
  std::optional<Exchange> exposure = {};  // set while its bytes and the host's have changed places
  std::vector<Entry*> entries = {};

  ~Copy();

  // Whether the CPU may use it at any time, without a word to the runtime.
  bool is_shared() const { return !allocation || is_pinned || exposure; }
  void touch_all() const { touch(memory, bytes, Touch::writes); }
};

// What a bare DO CONCURRENT has stored in the host's copy, and the device has not been sent.
struct Computed {
  const char* place;
  Span span;
  bool is_sure;  // it stored in every byte, and no region has assigned the device's copy since
  Index region;  // how many regions had begun
};

struct Entry {
  Span span;
  std::shared_ptr<Copy> copy;
  Index serial = 0;  // older entries have lower ones
  Index references = 0;
  Index holds = 0;  // the references of items that have that role
  bool permanent = false;
  bool has_components = false;  // its allocatable components, at any depth, were mapped with it, and none has left
  bool may_have_more = false;   // those were a polymorphic item's, which are only its declared type's
  char* slot = nullptr;         // where its structure describes it, once they have been mapped together
  int exposures = 0;
  std::vector<Computed> computed;
  std::set<char*> repointed;  // the descriptors of pointer components that a region has changed
  // These are for a component mapped with its structure. Each holds the count of regions begun, and so lapses.
  bool came_with_structure = false;
  Index blank_at = -1;  // it has not been given values
  Index owed_at = -1;   // a directive has asked for its values, while the structure still held it

  char* memory() const { return copy->memory + (span.begin - copy->host); }
  // Where the device's value of a host address is at the moment.
  char* for_launch(char* host) const { return copy->exposure ? host : copy->memory + (host - copy->host); }
  // The same for the CPU to use until the next launch, and where the host's value is.
  char* on_device(char* host) const;
  char* on_host(char* host) const { return copy->exposure ? copy->memory + (host - copy->host) : host; }

  char* address_for_program(char* host);

  // These leave out the bytes that the `spared` entries hold. The first gives the bytes that it has copied.
  Index transfer(const Span& part, Direction direction, const Entries& spared = {});
  std::vector<std::pair<char*, Index>> runs_outside(const Entries& spared) const;

  // Puts the device's values at the host's addresses, and back. Both take time in proportion to the bytes.
  void expose();
  void hide();
};

// All of these need the lock.
Entries overlapping(const Span& span);                                     // the oldest first
std::shared_ptr<Entry> holder_of(const Span& span, const Entries& among);  // the first that has all of it, or null
std::shared_ptr<Entry> entry_with(char* first, Index bytes);
Entries all_entries();
// It takes one copy with the entries that it overlaps, whose values stay. Null if one of those cannot move.
std::shared_ptr<Entry> add_entry(const Span& span);
std::shared_ptr<Entry> add_entry(const Span& span, char* memory);
// Gives the entries one copy, so that they lie as they do on the host. False if one of them cannot move.
bool unite(const Entries& entries);
void remove_entry(const std::shared_ptr<Entry>& entry);
// Tells a structure, and those that it is a component of, that the component in this slot is not on the device.
void note_missing_component(char* slot);

// This needs no lock.
bool has_entries();

// Programs free data without unmapping it, and leave pointers undefined. This says whether reading would fault.
bool is_readable(const Span& span);

// A target region holds the lock from start to end, so the device does one thing at a time. It is recursive.
void lock_device();
bool try_lock_device();
void unlock_device();

struct DeviceLock {
  DeviceLock() { lock_device(); }
  DeviceLock(const DeviceLock&) = delete;
  ~DeviceLock() { unlock_device(); }
};

}  // namespace fortlift
