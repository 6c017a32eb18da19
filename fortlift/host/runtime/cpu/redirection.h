// Descriptors that lead a region's text to the device's data, and what becomes of the text's changes to them.
#pragma once

#include <string>

#include "cpu/turns.h"
#include "data/structure.h"
#include "data/table.h"

namespace fortlift {

// A variable of a region, or a component that one leads to.
struct Object {
  Item item;
  Slot slot;               // of a component
  std::string descriptor;  // the host's bytes of what leads to it, unless gfortran hands that to the text
  bool is_fixed;           // it or its structure is used at the host's address
  std::shared_ptr<Entry> entry = nullptr;
  bool is_partial = false;  // only a section of it is on the device, and the text keeps to that

  Index shift() const { return entry ? entry->on_device(item.array.base) - item.array.base : 0; }
  bool is_pointer_component() const { return slot.link && slot.link->attribute == Link::pointer; }
};

// At most one exists at a time, under the lock. The objects must outlast it.
class Redirections {
 public:
  Redirections(const char* place, const std::vector<Object>& objects);
  Redirections(const Redirections&) = delete;
  ~Redirections();

  // The text was given `used` in place of the host's descriptor of a variable, and has ended.
  void take_back(const Object& object, char* hosts, char* used, Index bytes) const;

  // An assignment may free an array and allocate it anew, although its shape stays. The device's copy must stay too.
  // Returns the object that starts there, if it is one that is kept.
  const Object* keep(void* memory);

 private:
  struct Patch {
    const Object* object;
    std::shared_ptr<Entry> holder;  // null if the descriptor is the host's own
    std::unique_ptr<Loan> loan;     // of the host's own, if it has been changed
  };
  struct Base {
    char* address;
    const Object* object;
    bool is_freed = false;

    bool operator<(const Base& other) const { return address < other.address; }
  };

  void redirect(const Object& object);
  void undo(const Patch& patch) const;
  void give_back(Patch& patch) const;
  bool follow_change(const Object& object, char* used) const;
  bool is_freed(const Object& object) const;

  const char* const place_;
  const std::vector<Object>& objects_;
  std::vector<Patch> patches_;
  std::vector<Base> bases_;  // in order
};

}  // namespace fortlift
