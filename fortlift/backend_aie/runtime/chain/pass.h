// Stages that run together, in one pass over main memory, and where each of their operands comes from.
#pragma once

#include "chain/stages.h"

namespace fortlift::aie::chain {

// Elements as a stage's kernel computes them, or as main memory holds them before the pass.
struct Source {
  static constexpr int memory = -1;
  int stage;
  int which;    // of that stage's writes, or of the fields
  Box box;      // of its iterations, or of that field
  Index first;  // the place along the row, among the elements that were asked for, of the first of these
};

// What is left of the boxes of a field once those that the stages from `first` on overwrite unread are gone.
Boxes still_wanted(Boxes boxes, int field, const std::vector<Stage>& stages, size_t first);

struct Pass {
  // Takes the stages from `first` to `end`. The later ones show which results need not be stored.
  Pass(const std::vector<Field>& all_fields, const std::vector<Stage>& all_stages, size_t first, size_t end);

  std::vector<Field> fields;  // in order of use, so that the steps of a time loop are alike however pointers rotate
  std::vector<Stage> stages;
  std::vector<Boxes> results;  // of each field
  // Results that are not stored, since the source's old buffer has them. See debts.h.
  struct Owed {
    int field, source;
    Box box;
    Triple shift;
  };
  std::vector<Owed> owed;
  void put_off_copies();

  // The elements as they are before that stage. A copy costs nothing, since this sees through it.
  void find_sources(int field, int stage, const Box& elements, std::vector<Source>& found) const;
  int last_writer(int field) const { return writes_[field].empty() ? -1 : writes_[field].back().stage; }
  // All that a plan depends on, which is no address and no scalar.
  std::vector<Index> signature() const;

 private:
  struct Write {
    int stage, which;
    Box elements;
  };
  void trace(int field, int stage, const Box& elements, Index shift, std::vector<Source>& found) const;
  void trace_from(int field, int writes, const Box& elements, Index shift, std::vector<Source>& found) const;

  std::vector<std::vector<Write>> writes_;  // to each field, in order
};

}  // namespace fortlift::aie::chain
