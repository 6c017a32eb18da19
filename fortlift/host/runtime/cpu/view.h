// How a region's text, when it runs on the CPU, comes to the device's data. That data stays where it is, and the
// addresses that lead to it are changed. Only what is used at a fixed address has to change places with the host's.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "cpu/turns.h"
#include "data/construct.h"
#include "cpu/redirection.h"

namespace fortlift {

class View {
 public:
  // Whether the text may be trusted to keep to the sections that are mapped.
  enum class Sections { kept, overrun };

  View(const Construct& region, Sections sections);
  View(const View&) = delete;
  ~View();

  const std::vector<Object>& objects() const { return objects_; }

  const Redirections& redirections() const { return *redirections_; }

  // For a loop that the text launches: an array that is only partly on the device is known by its host address.
  // Returns whether this is one.
  bool restore_address(Item& argument) const;

 private:
  // Bytes that are not mapped, but that the text must find beside others that are.
  struct Borrowed {
    std::shared_ptr<Entry> entry;
    std::vector<std::pair<char*, Index>> runs;
    std::string before;
  };

  void lead_to_device(const Construct& region, Sections sections);
  void lend_firstprivates(const Construct& region);
  void collect_variables(const Construct& region);
  void collect_components();
  void borrow_structures();
  void gather_block(Index block);
  bool is_one_section(const Construct& region, const Item& item, const Entries& pieces) const;
  void complete(const Construct& region, Sections sections);
  std::shared_ptr<Entry> borrow(const Span& span);
  void place(const Construct& region, Object& object);
  void separate_lookalikes();
  void expose(const Entries& entries);

  Turns turns_;
  std::vector<Object> objects_;
  std::vector<Borrowed> borrowed_;
  std::optional<Redirections> redirections_;
  std::list<Loan> firstprivates_;
  Entries exposed_;
  Entries pointed_at_;
};

// Opens the region's view, unless it is open.
const View& view_of(Construct& region, View::Sections sections = View::Sections::kept);

}  // namespace fortlift
