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
  Box middle = span;
  for (int d : {X, Y, Z}) middle = middle.with(d, span.begin[d] + span.size(d) / 2, span.end[d] - span.size(d) / 3);
  if (!middle.empty()) provide_for(pass, TileWork(pass, boxes, middle, X));
}

// A field that goes aside is stored whole if most of it is, so that the two buffers can simply change roles.
bool Storage::provide_for(const Pass& pass, const TileWork& work) {
  bool has_changed = false;
  for (size_t number = 0; number < pass.fields.size(); ++number) {
    const Box& whole = pass.fields[number].box;
    const auto is_anothers = [&](const Box& read) {
      const auto is_outside = [&](const Box& box) { return box.meets(read) && !work.tile.holds(box & read); };
      return std::any_of(pass.results[number].begin(), pass.results[number].end(), is_outside);
    };
    if (goes_aside[number] || std::none_of(work.read[number].begin(), work.read[number].end(), is_anothers)) continue;
    goes_aside[number] = has_changed = true;
    const auto is_most = [&](const Box& box) { return 2 * box.volume() >= whole.volume(); };
    if (std::none_of(boxes[number].begin(), boxes[number].end(), is_most)) continue;
    boxes[number] = {whole};
    span = span | whole;
  }
  return has_changed;
}

}  // namespace fortlift::aie::chain
