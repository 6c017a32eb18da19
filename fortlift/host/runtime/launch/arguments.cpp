#include "launch/arguments.h"

#include <algorithm>
#include <cstring>

#include "cpu/view.h"
#include "elements.h"
#include "launch/deferral.h"
#include "report/report.h"

namespace fortlift {
namespace {

// The other combiners may start from the variable's own value, since taking that twice changes nothing.
void start_reduction(const Item& item, char* element) {
  if (item.combiner != Combiner::add && item.combiner != Combiner::mul && item.combiner != Combiner::bit_xor) return;
  store_identity(item.has(real) ? Kind::real : Kind::integer, item.element_bytes, item.combiner, element);
}

// Outside a region's text, a component is described by the host's structure, which knows nothing of such a change.
bool may_be_repointed(const Construct& region, const std::vector<Item>& arguments) {
  const auto is_component = [](const Item& item) { return decoded(item.name).find('%') != std::string::npos; };
  if (!region.is_separate || region.is_in_text || std::none_of(arguments.begin(), arguments.end(), is_component)) {
    return false;
  }
  for (const Item& item : region.items) {
    if (!item.has(structure) || item.span.empty()) continue;
    for (const auto& entry : overlapping(item.span)) {
      if (!entry->repointed.empty()) return true;
    }
  }
  return false;
}

}  // namespace

Arguments::Arguments(const Construct& region, const std::vector<Item>& items) {
  for (const Item& item : items) on_device.push_back(item.outer_rank ? gather(region, item) : locate(region, item));
  if (refusal.empty() && !gathered_.empty()) refusal = overlap_of_rows(items);
  if (may_be_repointed(region, items)) {
    refusal = "an earlier region has changed a pointer component on the device; set it on the host instead";
  }
}

const char* Arguments::run(DeviceLoop* loop, Usage& usage) const {
  const auto touch_shared = [&] {
    for (const Argument& argument : on_device) {
      if (!argument.is_hidden || usage.split) touch(argument, Touch::writes);
    }
  };
  touch_shared();
  const char* const refusal = loop(on_device.data(), &usage);
  if (usage.place) note_deferred_work();
  touch_shared();
  for (const Gathered& each : gathered_) {
    if (!refusal) each.scatter();
  }
  return refusal;
}

Argument Arguments::locate(const Construct& region, const Item& item) {
  Argument argument = item.array;
  argument.begin = item.span.begin;
  argument.end = item.span.end;
  const Entries found = item.has(local) ? Entries() : pieces_of(region, item);
  if (found.size() > 1) {
    refusal = decoded(item.name) + " is mapped in several pieces; map it as one section";
  } else if (found.size() == 1) {
    const Span& mapped = found[0]->span;
    if (argument.begin < mapped.begin) argument.begin = mapped.begin;
    if (argument.end > mapped.end || item.assumed_size) argument.end = mapped.end;
    if (!mapped.dense() && !mapped.contains(item.span)) {
      refusal = "a section of " + decoded(item.name) + " that is not contiguous is mapped; map the whole array";
    }
    const Copy& copy = *found[0]->copy;
    argument.is_padded = copy.allocation && argument.end == copy.host + copy.bytes;
    argument.move_to(found[0]->for_launch(argument.begin));
  } else if (item.assumed_size && argument.base) {
    refusal = "the size of " + decoded(item.name) + " is unknown; map a section of it";
  }
  if (item.has(temporary) && item.has(written)) copy_to_temporary(argument, item);
  if (item.assumed_size) argument.extent[argument.rank - 1] = 0;
  const bool text_runs = region.view || region.is_in_text || checking();
  argument.is_hidden = !text_runs && found.size() == 1 && !found[0]->copy->is_shared();
  return argument;
}

Argument Arguments::gather(const Construct& region, const Item& item) {
  std::vector<Argument> rows;
  for (Item each : item.rows) {
    each.roles |= item.roles & (local | written | real);
    if (region.is_in_text && region.view) region.view->restore_address(each);
    const Argument& found = rows.emplace_back(locate(region, each));
    if (checking() && item.has(written)) rows_to_check.emplace_back(each, found);
    if (!item.bound && found.end - found.begin != each.span.bytes()) {
      refusal = "only a part of one of the arrays " + decoded(item.name) + " is mapped; map each of them whole";
    }
  }
  if (item.has(written) && item.has(local | temporary)) refusal = decoded(item.name) + " belongs to a private copy";
  if (!refusal.empty()) return item.array;
  const Gathered& gathered = gathered_.emplace_back(item, std::move(rows));
  refusal = gathered.refusal;
  return gathered.whole;
}

void Arguments::copy_to_temporary(Argument& argument, const Item& item) {
  if (argument.begin == argument.end) return;
  char* copy = allocate_device(argument.end - argument.begin);
  if (!copy) fail("no memory for a private copy of %s", decoded(item.name).c_str());
  temporaries_.emplace_back(copy, free_device);
  touch(argument, Touch::reads);
  std::memcpy(copy, argument.begin, argument.end - argument.begin);
  argument.move_to(copy);
}

void Arguments::separate_reductions(const std::vector<Item>& items) {
  before_separation_ = on_device;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].combiner == Combiner::none) continue;
    Argument& copy = on_device[i];
    copy_to_temporary(copy, items[i]);
    for (char* at = copy.begin; at < copy.end; at += items[i].element_bytes) start_reduction(items[i], at);
  }
}

void Arguments::combine_reductions(const std::vector<Item>& items) const {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    if (item.combiner == Combiner::none) continue;
    // The copy is combined as if it were a core's share, in 64 bits so that nothing is lost.
    const Variable variable{item.name, item.has(real) ? Kind::real : Kind::integer, int(item.element_bytes), 8, {}};
    for (Index at = 0; at < on_device[i].end - on_device[i].begin; at += item.element_bytes) {
      std::int64_t words;
      to_core(variable, on_device[i].begin + at, &words);
      combine(variable, item.combiner, &words, before_separation_[i].begin + at);
    }
  }
}

bool can_separate_reductions(const std::vector<Item>& items) {
  for (const Item& item : items) {
    if (item.outer_rank) return false;
    if (item.combiner == Combiner::none) continue;
    if (!item.span.dense()) return false;
    for (const Item& other : items) {
      if (&other != &item && other.span.overlaps(item.span)) return false;
    }
  }
  return true;
}

}  // namespace fortlift
