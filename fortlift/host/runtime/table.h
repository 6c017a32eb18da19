// The device data environment: which host bytes have a device copy, and how many mappings hold each.
#pragma once

#include <pthread.h>

#include <memory>
#include <vector>

#include "span.h"

namespace fortlift {

// The one source of device memory. Fresh memory reads as NaN in both precisions, and as a huge integer.
char* allocate_device(Index bytes);
void free_device(char* memory);
void poison(char* first, Index bytes);

enum class Direction { to_device, to_host };

struct Entry {
  Span span;
  char* copy = nullptr;  // of span.begin; it has the host's layout, gaps and all
  bool owns_copy = true;
  bool permanent = false;
  Index references = 0;
  int exposures = 0;          // while there are any, the two copies have changed places
  bool shared = true;         // made outside any parallel region, so that it is no one thread's business
  pthread_t maker = {};
  std::vector<Span> pinned;   // descriptors of attached components, which always keep the host's value

  ~Entry();

  // Where the device's value of a host address is at the moment.
  char* on_device(char* host) const { return exposures ? host : copy + (host - span.begin); }
  void transfer(const Span& part, Direction direction);

  // Puts the device's values at the host's addresses, for code that runs on the CPU, and back.
  void expose();
  void hide();
  void pin(const Span& descriptor);
};

using Entries = std::vector<std::shared_ptr<Entry>>;

bool holds(const Entries& entries, const std::shared_ptr<Entry>& entry);

// All of these need the lock.
Entries overlapping(const Span& span);
Entries all_entries();
std::shared_ptr<Entry> add_entry(const Span& span, char* copy = nullptr);
void remove_entry(const std::shared_ptr<Entry>& entry);

// A target region holds the lock from start to end, so the device does one thing at a time. It is recursive.
void lock_device();
void unlock_device();

struct DeviceLock {
  DeviceLock() { lock_device(); }
  DeviceLock(const DeviceLock&) = delete;
  ~DeviceLock() { unlock_device(); }
};

}  // namespace fortlift
