// One core's part in a matrix product. It keeps a tile of sums, to which each step adds the product of two panels.
//
// The tile runs along i and j, and a panel along one of those and k. A panel arrives as blocks of 8 along k by 4 along
// its other axis, ordered by k and then by that axis. Within a block, i is fastest on the left and k on the right.
//
// For bfloat16s, an earlier launch makes those panels. In it the left stream brings floats as they lie in memory, half
// a panel in each object, and each core sends two rounded panels back in place of its sums.
#pragma once

#include "fortlift_core.h"

namespace fortlift::product {

using chip::product::side;

// A design names one of these, and links only its code.
struct Arithmetic;
extern const Arithmetic exact;      // floats, as three bfloat16 pieces each, or one at a time where pieces would not do
extern const Arithmetic unchecked;  // only the six largest products of pieces, and no check
extern const Arithmetic bf16;

using Parameters = chip::ProductParameters;

// What each term is scaled by: a constant, times one of the launch's scalars if there is one.
struct Factor {
  float constant;
  int scalar;  // its offset, or -1
  enum { on_product, on_left, on_right } place;
};

struct Kernel {
  void (*finish)(const core::Tile&, const core::Buffers&);  // turns the sums into results, where they lie
  Factor factor;
  int objects;  // that carry its other operands for one core
};

struct Design {
  const Arithmetic& arithmetic;
  int depth;  // of a panel
  bool left_transposed, right_transposed;
  int scratch_bytes;
  const Kernel* kernels;
};

// Starts as zeros, and each launch leaves the counters at zero again.
struct State {
  int32_t steps_due, objects_due;  // after a round's first step; the design reads these two words
  int32_t round, chunk, object;
  float factor;
  bool is_scaled;   // the sums hold the factor already
  bool is_grainy;   // a sum is so small that the chip's adder might flush what becomes of it
  bool has_pieces;  // scratch holds the step's panels, cut up
  core::Tile tile;
};

// The design calls these in turn. `step` may change the panels. For floats it only cuts them up, so that the next can
// arrive during `multiply`. `take` is called for each object that follows the last panel on the left stream.
void step(const Design&, const int32_t* parameters, int32_t* state, int32_t* sums, int32_t* scratch, int32_t* left,
          int32_t* right);
void multiply(const Design&, int32_t* state, int32_t* sums, const int32_t* scratch);
void take(const Design&, const int32_t* parameters, int32_t* state, int32_t* sums, int32_t* scratch,
          const int32_t* object);
void finish(const Design&, const int32_t* parameters, int32_t* state, int32_t* sums, int32_t* scratch);

}  // namespace fortlift::product
