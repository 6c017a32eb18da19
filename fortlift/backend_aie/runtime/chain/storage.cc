#include "chain/storage.h"

#include <numeric>

namespace fortlift::aie::chain {

Storage::Storage(const Pass& pass) : boxes(pass.results), goes_aside(pass.fields.size()) {
  for (const Stage& stage : pass.stages) {
    if (stage.reduces()) span = span | stage.iterations;
    // A stencil loads the ends of the rows anyway. In three dimensions rows are short, so their runs matter.
    for (const Reference& read : stage.reads) {
      for (Box& box : boxes[read.field]) {
        const bool has_ends = (box | read.elements(stage.iterations)).size(X) > box.size(X);
        if (has_ends && box.size(Y) > 1) box = pass.fields[read.field].with_whole_rows(box);
      }
    }
  }
  for (const Boxes& own : boxes) span = std::accumulate(own.begin(), own.end(), span, std::bit_or());
  for (const Pass::Owed& each : pass.owed) put_aside(pass, each.source);
  Box middle = span;
  for (int d : {X, Y, Z}) middle = middle.with(d, span.begin[d] + span.size(d) / 2, span.end[d] - span.size(d) / 3);
  if (!middle.empty()) provide_for(pass, TileWork(pass, boxes, middle, X));
}

bool Storage::provide_for(const Pass& pass, const TileWork& work) {
  bool has_changed = false;
  for (size_t number = 0; number < pass.fields.size(); ++number) {
    const auto is_anothers = [&](const Box& read) {
      const auto is_outside = [&](const Box& box) { return box.meets(read) && !work.tile.holds(box & read); };
      return std::any_of(pass.results[number].begin(), pass.results[number].end(), is_outside);
    };
    if (goes_aside[number] || std::none_of(work.read[number].begin(), work.read[number].end(), is_anothers)) continue;
    put_aside(pass, number);
    has_changed = true;
  }
  return has_changed;
}

// It is then stored whole if most of it is, so that the two buffers can simply change roles.
void Storage::put_aside(const Pass& pass, int field) {
  const Box& whole = pass.fields[field].box;
  goes_aside[field] = true;
  const auto is_most = [&](const Box& box) { return 2 * box.volume() >= whole.volume(); };
  if (std::none_of(boxes[field].begin(), boxes[field].end(), is_most)) return;
  boxes[field] = {whole};
  span = span | whole;
}

}  // namespace fortlift::aie::chain
