// How a block of a convoy is cut into packets.
//
// A packet has a fixed size, and filler costs DMA tasks of its own. So packets overlap, or reach past the block.
#pragma once

#include "chain/tile.h"
#include "transfer.h"

namespace fortlift::aie::chain {

constexpr Index in_words = chip::chains::in_bytes / word_bytes, out_words = chip::chains::out_bytes / word_bytes;

// How a tile's rows travel.
struct Blocking {
  Index slices;  // of results that leave together
  Index slack;   // the words by which a core may take ahead of its need, and give behind its work
};

// A convoy travels in blocks of so many slices: `slices`, unless it is too thin to fill a packet with those.
Index block_slices(const Convoy& convoy, const Field& field, Index slices, bool is_store);
Convoy block_of(const Convoy& convoy, Index number, Index slices);

// It sees a block as runs of adjacent words, in two more dimensions. Rows that lie back to back are one run.
class Cover {
 public:
  Cover(const Convoy& block, const Field& field, bool is_store);

  Index packets() const { return count(X) * count(Y) * count(Z); }
  Box packet(Index number) const;             // in words, runs and planes of those, from the start of the block
  Triple place(const Triple& element) const;  // the same, from an element's distance to the block's first
  Triple element(const Triple& place) const;

  // A load's packets fill a box of this size.
  Triple reach() const { return {count(X) * shape_[X], count(Y) * shape_[Y], count(Z) * shape_[Z]}; }
  // The words that a packet has for the core, counted from the start of the field.
  Transfer transfer(const Box& packet, int core, int buffer) const;

  double moves() const;  // that a core makes
  double memory_cycles() const;
  double tasks() const;

 private:
  Index count(int d) const { return parts_of(size_[d], shape_[d]); }
  // Whether its packets lie at even distances, which makes them one task. A store's must end exactly with the block.
  bool is_even(int d) const {
    const Index unit = d == X ? field_.words : 1;
    return !is_store_ || count(d) == 1 || (size_[d] - shape_[d]) % ((count(d) - 1) * unit) == 0;
  }
  bool is_allowed() const;
  double cost() const;

  const Convoy block_;
  const Field& field_;
  const bool is_store_;
  Index row_words_, rows_in_a_run_ = 1, height_;
  Triple size_, shape_;
  bool has_filler_ = true;
};

}  // namespace fortlift::aie::chain
