// A target or target data construct, from its directive to its end.
#pragma once

#include "data/item.h"
#include "data/table.h"

namespace fortlift {

class View;

struct Construct {
  const char* place;
  const char* why_host = nullptr;  // set if it does not use the device at all
  bool is_separate = false;        // it uses the device, whose memory is not the host's
  bool is_update = false;
  std::vector<Item> items = {};
  Entries exposed = {};  // for use_device_addr, where gfortran would not take another address

  // Only a target region has these.
  const char* reach = nullptr;  // what its callees may use without being given it, as `reached_by` takes it
  bool text_is_due = false;     // gfortran is about to call its text
  bool is_in_text = false;
  bool is_ahead = true;    // each loop that was tried before its text has been deferred
  int launched_ahead = 0;  // those that the text has yet to pass over
  enum class Terms { sent, offered, required } terms = Terms::sent;  // the last two are for loops of --offload
  std::shared_ptr<View> view = {};
};

// Why a construct that chooses this device does not get ours; null if it does.
const char* why_on_host(const char* place, Index device);

// This thread's innermost one, or null.
Construct* current_construct();

// How many target regions have begun, and the number of the last one that calls a procedure. They need the lock.
Index regions_begun();
Index last_calling_region();

// The entries that hold parts of a variable. Of several, those that the region itself names are the ones it means.
Entries pieces_of(const Construct& region, const Item& variable);

}  // namespace fortlift
