// A loop's arguments as the device sees them.
#pragma once

#include "data/construct.h"
#include "launch/gathered.h"

namespace fortlift {

class Arguments {
 public:
  Arguments(const Construct& region, const std::vector<Item>& items);

  std::vector<Argument> on_device;
  std::vector<std::pair<Item, Argument>> rows_to_check;  // of gathered results, where they are put back
  std::string refusal;                                   // why the device cannot be given them

  // Runs the loop. Whatever the CPU may use without a word to the runtime is touched before, and after.
  const char* run(DeviceLoop* loop, Usage& usage) const;

  // Gives the device a copy of each reduction variable, so that the CPU may reduce into the variable meanwhile.
  void separate_reductions(const std::vector<Item>& items);
  void combine_reductions(const std::vector<Item>& items) const;

 private:
  Argument locate(const Construct& region, const Item& item);
  Argument gather(const Construct& region, const Item& item);
  void copy_to_temporary(Argument& argument, const Item& item);

  std::vector<std::unique_ptr<char, void (*)(char*)>> temporaries_;
  std::vector<Gathered> gathered_;
  std::vector<Argument> before_separation_;
};

// Whether each reduction variable is in one piece, no other argument overlaps it, and none is gathered.
bool can_separate_reductions(const std::vector<Item>& items);

}  // namespace fortlift
