// How a region's text, when it runs on the CPU, comes to the device's data. That data stays where it is, and the
// addresses that lead to it are changed. Only what is used at a fixed address has to change places with the host's.
#pragma once

#include <string>

#include "construct.h"
#include "structure.h"

namespace fortlift {

class View {
 public:
  // A variable of the region, or a component that it leads to.
  struct Object {
    Item item;
    Slot slot;               // of a component
    std::string descriptor;  // the host's bytes of what leads to it, unless gfortran hands that to the text
    bool is_fixed;           // it or its structure is used at the host's address
    std::shared_ptr<Entry> entry = nullptr;
    bool is_partial = false;  // only a section of it is on the device, and the text keeps to that

    Index shift() const { return entry ? entry->on_device(item.array.base) - item.array.base : 0; }
  };

  // Whether the text may be trusted to keep to the sections that are mapped.
  enum class Sections { kept, overrun };

  View(const Construct& region, Sections sections);
  View(const View&) = delete;
  ~View();

  const std::vector<Object>& objects() const { return objects_; }

  // For a loop that the text launches: an array that is only partly on the device is known by its host address.
  // Returns whether this is one.
  bool restore_address(Item& argument) const;

 private:
  // Bytes that are not mapped, but that the text must find beside others that are.
  struct Borrowed {
    std::shared_ptr<Entry> entry;
    std::vector<std::pair<char*, std::string>> before;
  };
  struct Patch {
    const Object* object;
    std::shared_ptr<Entry> holder;  // null if the descriptor is the host's own

    char* at() const { return holder ? holder->on_device(object->item.descriptor) : object->item.descriptor; }
  };

  void collect(const Construct& region);
  void borrow_structures();
  void gather_block(Index block);
  bool is_one_section(const Construct& region, const Item& item, const Entries& pieces) const;
  void complete(const Construct& region, Sections sections);
  std::shared_ptr<Entry> borrow(const Span& span);
  void place(const Construct& region, Object& object);
  void separate_lookalikes();
  void redirect(const Object& object);
  void undo(const Patch& patch) const;
  void expose(const Entries& entries);

  std::vector<Object> objects_;
  std::vector<Borrowed> borrowed_;
  std::vector<Patch> patches_;
  std::vector<std::pair<char*, std::string>> overwritten_;  // by firstprivate members of COMMON
  Entries exposed_;
  Entries pointed_at_;
};

// Opens the region's view, unless it is open.
const View& view_of(Construct& region, View::Sections sections = View::Sections::kept);

}  // namespace fortlift
