#include "fortlift_product.h"

#include "fortlift_fast.h"
#include "fortlift_product_terms.h"

namespace fortlift::product {
namespace {

namespace fl = fortlift::vector;
using core::at;
using detail::all, detail::f32, detail::i32, detail::lanes, detail::u32;
using terms::product_of, terms::sum_of;

constexpr int block_depth = chip::product::depth, block_width = chip::product::width;
constexpr int block_size = block_depth * block_width;
static_assert(block_depth == 8 && block_width == 4 && lanes == 16, "the shuffles here are written for these shapes");

// The right panel is the first operand of an mmul, because Fortran's matrices lie column by column.
using Mmul = aie::mmul<block_width, block_depth, block_width, bfloat16, bfloat16>;
using Block = aie::vector<bfloat16, block_size>;
using Sums = aie::accum<accfloat, lanes>;

constexpr int slab = side * block_depth;  // the elements of a panel in one block along k
constexpr int pieces = 3, pair = 2 * lanes;
constexpr int least_exponent = -103;  // above it a float's last bit, and so each of its pieces, is normal
// The operands of so many blocks leave registers free for loading the next.
constexpr int blocks_along_i = 4, blocks_along_j = 2, accumulators = blocks_along_i * blocks_along_j;

// Only a loop that promises to run twice is pipelined, so a shallower panel is made up with zeros.
FORTLIFT_INLINE int slabs_in(int depth) { return depth <= block_depth ? 2 : (depth + block_depth - 1) / block_depth; }

// The four blocks of sums in 16 x 4 elements of the tile take a row each, so `put_in_rows` can work in place.
FORTLIFT_INLINE float* sums_at(float* sums, int i, int j) {
  return sums + (j + i / block_width % 4) * side + i / 16 * 16;
}

struct Four {
  f32 vectors[4];
};

// Converts between four blocks of 4 x 4, side by side, and their four rows.
FORTLIFT_INLINE Four rows_of(const Four& blocks) {
  const auto [upper_left, lower_left] = aie::interleave_zip(blocks.vectors[0], blocks.vectors[1], 4);
  const auto [upper_right, lower_right] = aie::interleave_zip(blocks.vectors[2], blocks.vectors[3], 4);
  const auto [first, second] = aie::interleave_zip(upper_left, upper_right, 8);
  const auto [third, fourth] = aie::interleave_zip(lower_left, lower_right, 8);
  return {first, second, third, fourth};
}

// Each quarter of a vector as a vector of its own, with every run of lanes four times over.
FORTLIFT_INLINE Four spread(const f32& v, unsigned run) {
  const auto [front, back] = aie::interleave_zip(v, v, run);
  const auto [first, second] = aie::interleave_zip(front, front, run);
  const auto [third, fourth] = aie::interleave_zip(back, back, run);
  return {first, second, third, fourth};
}

FORTLIFT_INLINE void store_rows(float* to, int pitch, const Four& rows) {
  FORTLIFT_UNROLL for (int row = 0; row < 4; ++row) aie::store_v(to + row * pitch, rows.vectors[row]);
}

void put_in_rows(float* sums, const core::Tile& tile) {
  for (int j = 0; j < tile.size[1]; j += block_width) {
    for (int i = 0; i < tile.size[0]; i += lanes) {
      float* corner = sums + j * side + i;
      Four blocks;
      FORTLIFT_UNROLL for (int n = 0; n < 4; ++n) blocks.vectors[n] = aie::load_v<lanes>(corner + n * side);
      store_rows(corner, side, rows_of(blocks));
    }
  }
}

// Gives an object of the left stream the order that it had before the memory tile took it for a panel.
void restore_order(const Design& design, int number, const float* __restrict object, float* __restrict to) {
  to += number * side * design.depth;
  const auto quad = [&](int i, int k) {
    return aie::load_v<lanes>(object + k / 8 * slab + i * block_depth + k % 8 * 4);
  };
  const bool turned = design.left_transposed;
  for (int k = 0; k < design.depth; k += turned ? lanes : 4) {
    for (int i = 0; i < side; i += turned ? 4 : lanes) {
      Four blocks;
      FORTLIFT_UNROLL for (int n = 0; n < 4; ++n) {
        blocks.vectors[n] = turned ? aie::transpose(quad(i, k + 4 * n), 4, 4) : quad(i + 4 * n, k);
      }
      store_rows(to + (turned ? i * design.depth + k : k * side + i), turned ? design.depth : side, rows_of(blocks));
    }
  }
}

// The memory tile leaves a stream of bfloat16s in order. Scratch need not hold the filler that ends the last object.
void copy_object(const Design& design, int number, const float* __restrict from, float* __restrict to) {
  const int whole = side * design.depth / 2, room = design.scratch_bytes / sizeof(float) - number * whole;
  const unsigned size = room < whole ? room : whole;
  to += number * whole;
#pragma clang loop min_iteration_count(4)
  for (unsigned n = size / lanes; n > 0; --n, from += lanes, to += lanes) aie::store_v(to, aie::load_v<lanes>(from));
}

// Panels.

struct Panel {
  float* elements;
  int width, depth;  // of the part that is used

  int vectors() const { return (width + lanes - 1) / lanes * (slab / side); }  // that the products read in each slab
};

// DMA reads on past an edge, and what it finds there may be NaN. Each lane's place in its block is given for the first
// of a block's two vectors.
void clear_past_edges(const Panel& panel, const i32& across, const i32& down, int next_across, int next_down) {
  for (int k = 0; k < slabs_in(panel.depth) * block_depth; k += block_depth) {
    const int whole = k + block_depth <= panel.depth ? panel.width / block_width * 2 : 0;
    for (int n = whole; n < panel.vectors(); ++n) {
      const int width = panel.width - n / 2 * block_width - n % 2 * next_across;
      const auto is_inside = aie::lt(across, width) & aie::lt(down, panel.depth - k - n % 2 * next_down);
      float* vector = panel.elements + k * side + n * lanes;
      aie::store_v(vector, aie::select(0.0f, aie::load_v<lanes>(vector), is_inside));
    }
  }
}

void clear_past_edges(const Panel& left, const Panel& right) {
  const i32 lane = fl::iota(0);
  clear_past_edges(left, aie::bit_and(3, lane), aie::downshift(lane, 2), 0, 4);
  clear_past_edges(right, aie::downshift(lane, 3), aie::bit_and(7, lane), 2, 0);
}

struct Exponents {
  int least, most;  // of the elements other than zero
};

int exponent(uint32 magnitude) { return int(magnitude >> 23) - 127; }

// The least and the greatest size so far, as the 16 bits that follow a float's sign. A NaN may pass for a zero here,
// but its pieces are NaN too.
struct Range {
  using Sizes = aie::vector<uint16, 2 * lanes>;
  Sizes least = aie::broadcast<uint16, 2 * lanes>(0xffff), most = aie::zeros<uint16, 2 * lanes>();

  FORTLIFT_INLINE void include(const f32& first, const f32& second) {
    const Sizes below = aie::concat(fast::rank_below(first), fast::rank_below(second));
    least = aie::min(least, below);
    most = aie::max(most, aie::add(below, uint16(1)));
  }
  FORTLIFT_INLINE Exponents exponents() const {
    const auto of = [](uint32 rank) { return exponent(rank << fast::rank_shift); };
    return {of(aie::reduce_min(least)), of(aie::reduce_max(most))};
  }
};

// Cuts each float into three bfloat16s whose sum is exactly that float.
template <bool checks>
FORTLIFT_ROUTINE Exponents cut(const Panel& panel, const float* __restrict from, bfloat16* __restrict high,
                               bfloat16* __restrict middle, bfloat16* __restrict low) {
  const u32 upper_half = all(0xffff0000u);
  const auto ones = aie::broadcast<bfloat16, lanes>(bfloat16(1.0f));
  Range range;
  // The slabs of a panel of full width make one run.
  const int slabs = slabs_in(panel.depth), is_full = panel.vectors() * lanes == slab;
  const int run = is_full ? slabs * panel.vectors() : panel.vectors(), gap = slab - panel.vectors() * lanes;
  for (int runs = is_full ? 1 : slabs; runs > 0; --runs, from += gap, high += gap, middle += gap, low += gap) {
#pragma clang loop min_iteration_count(4)
    for (unsigned n = run / 2; n > 0; --n, from += pair, high += pair, middle += pair, low += pair) {
      const f32 wholes[] = {aie::load_v<lanes>(from), aie::load_v<lanes>(from + lanes)};
      FORTLIFT_UNROLL for (int v = 0; v < 2; ++v) {
        // The first piece is truncated: were it rounded up to a power of two, the adder would lose the last bit.
        const Sums head(aie::bit_and(upper_half, wholes[v].cast_to<uint32>()).cast_to<float>());
        const Sums rest = aie::sub(Sums(wholes[v]), head);
        const auto second = rest.to_vector<bfloat16>();
        aie::store_v(high + v * lanes, head.to_vector<bfloat16>());
        aie::store_v(middle + v * lanes, second);
        aie::store_v(low + v * lanes, aie::msc(rest, second, ones).to_vector<bfloat16>());
      }
      if constexpr (checks) range.include(wholes[0], wholes[1]);
    }
  }
  return checks ? range.exponents() : Exponents{};
}

FORTLIFT_INLINE bool is_one(float x) { return __builtin_bit_cast(uint32, x) == __builtin_bit_cast(uint32, 1.0f); }

// Whether nothing overflows, no piece or product of pieces underflows, and so the factor can wait until the end.
// Above 2^-78, the product of two floats' last bits is normal.
bool pieces_suffice(Exponents left, Exponents right, float factor) {
  const uint32 magnitude = __builtin_bit_cast(uint32, factor) & ~detail::top_bit;
  const int power = magnitude ? exponent(magnitude) : 0, margin = (power < 0 ? -power : power) + 1;
  return margin <= 40 && left.most + margin < 127 && right.most + margin < 127 &&
         left.most + right.most + margin < 96 && left.least - margin > least_exponent &&
         right.least - margin > least_exponent && left.least + right.least - margin > -78;
}

// Products.

template <int count>
FORTLIFT_INLINE void load_blocks(Block (&blocks)[count], const bfloat16* from) {
  FORTLIFT_UNROLL for (int n = 0; n < count; ++n) blocks[n] = aie::load_v<block_size>(from + n * block_size);
}

FORTLIFT_INLINE void add_slabs(const bfloat16* left, const bfloat16* right, int size, Mmul (&products)[accumulators]) {
  if (size < 2 * slab) __builtin_unreachable();  // which spares the loop a test before it
#pragma clang loop min_iteration_count(2)
  for (; size > 0; size -= slab, left += slab, right += slab) {
    Block lefts[blocks_along_i], rights[blocks_along_j];
    load_blocks(lefts, left);
    load_blocks(rights, right);
    FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
      products[n].mac(rights[n / blocks_along_i], lefts[n % blocks_along_i]);
    }
  }
}

// Adds the products of pieces whose ranks, counted from 0 for the largest, sum to at most `last_rank`. The chip rounds
// each product to the last place of its accumulator, so the smallest ranks go first. The left pieces lie smallest first
// and the right ones largest first, which makes the products of one rank a single walk through both.
template <int count, int last_rank>
void add_products(const core::Tile& tile, const bfloat16* __restrict left, const bfloat16* __restrict right,
                  float* __restrict sums) {
  constexpr int block_rows = blocks_along_j * block_width, block_columns = blocks_along_i * block_width;
  const int piece = slabs_in(tile.size[2]) * slab;
  const bfloat16 *left_end = left + tile.size[0] * block_depth, *right_end = right + tile.size[1] * block_depth;
  for (; left < left_end; left += block_columns * block_depth, sums += block_columns) {
    float* corner = sums;
    for (const bfloat16* own = right; own < right_end; own += block_rows * block_depth, corner += block_rows * side) {
      // Pieces are summed apart from the tile's total, which would round the small ones away.
      Mmul products[accumulators];
      if constexpr (count == 1) {
        FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
          products[n] = Mmul(aie::load_v<lanes>(corner + n * side));
        }
      }
      if constexpr (last_rank >= 3) add_slabs(left, own + piece, 2 * piece, products);
      if constexpr (last_rank >= 2) add_slabs(left, own, 3 * piece, products);
      if constexpr (last_rank >= 1) add_slabs(left + piece, own, 2 * piece, products);
      add_slabs(left + (count - 1) * piece, own, piece, products);
      f32 totals[accumulators];
      FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
        const f32 sum = products[n].template to_vector<float>();
        totals[n] = count == 1 ? sum : aie::add(aie::load_v<lanes>(corner + n * side), sum);
      }
      FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) aie::store_v(corner + n * side, totals[n]);
    }
  }
}

// Each term as the loop's text has it, in order. Returns whether it leaves a sum grainy.
bool add_terms(const State& state, const Factor& factor, const float* left, const float* right, float* sums) {
  const core::Tile& tile = state.tile;
  const f32 scale = fl::splat(state.factor);
  const auto scaled = [&](const f32& v, int place) {
    return state.is_scaled && factor.place == place ? product_of(scale, v) : v;
  };
  Range range;
  for (int j = 0; j < tile.size[1]; j += block_width) {
    for (int k = 0; k < tile.size[2]; k += 4) {
      const float* block = right + k / 8 * slab + j * block_depth;
      const auto [front, back] = aie::interleave_unzip(aie::load_v<lanes>(block), aie::load_v<lanes>(block + lanes), 4);
      const Four rights = spread(scaled(aie::transpose(k % 8 ? back : front, 4, 4), Factor::on_right), 1);
      const int steps = tile.size[2] - k < 4 ? tile.size[2] - k : 4;
      for (int i = 0; i < tile.size[0]; i += block_width) {
        const f32 quad = aie::load_v<lanes>(left + k / 8 * slab + i * block_depth + k % 8 * 4);
        const Four lefts = spread(scaled(quad, Factor::on_left), 4);
        f32 sum = aie::load_v<lanes>(sums_at(sums, i, j));
        for (int n = 0; n < steps; ++n) {
          sum = sum_of(sum, scaled(product_of(lefts.vectors[n], rights.vectors[n]), Factor::on_product));
        }
        aie::store_v(sums_at(sums, i, j), sum);
        if (k + steps == tile.size[2]) range.include(sum, sum);
      }
    }
  }
  return range.exponents().least <= least_exponent;
}

// Rounding to bfloat16.

constexpr int halves = 2;  // the objects of floats that make a panel
using chip::product::rounded_panels;

// Four rows of eight floats.
FORTLIFT_INLINE Block rounded_rows(const float* from, int pitch) {
  const auto two_rows = [&](const float* first) {
    return Sums(aie::concat(aie::load_v<8>(first), aie::load_v<8>(first + pitch))).to_vector<bfloat16>();
  };
  return aie::concat(two_rows(from), two_rows(from + 2 * pitch));
}

// Makes two blocks of each 8 x 8 floats. A row of the floats runs either along k, or across the panel.
template <bool rows_run_along_k, bool is_transposed>
void round_half(int depth, int half, const float* __restrict from, bfloat16* __restrict panel) {
  const int pitch = rows_run_along_k ? depth : side, rows = (rows_run_along_k ? side : depth) / halves;
  for (int row = half * rows; row < (half + 1) * rows; row += 8, from += 7 * pitch) {
    bfloat16* to = panel + row * (rows_run_along_k ? block_depth : side);
#pragma clang loop min_iteration_count(2)
    for (unsigned n = pitch / 8; n > 0; --n, from += 8, to += rows_run_along_k ? slab : 2 * block_size) {
      const Block upper = rounded_rows(from, pitch), lower = rounded_rows(from + 4 * pitch, pitch);
      const auto store = [&](bfloat16* place, const Block& block) {
        constexpr int height = rows_run_along_k ? block_width : block_depth;
        aie::store_v(place, is_transposed ? aie::transpose(block, height, block_size / height) : block);
      };
      if constexpr (rows_run_along_k) {
        store(to, upper);
        store(to + block_size, lower);
      } else {
        const auto [first, second] = aie::interleave_unzip(upper, lower, block_width);
        store(to, first);
        store(to + block_size, second);
      }
    }
  }
}

// What lies past the last term may be NaN.
void clear_past_terms(bfloat16* panel, bool is_left, int terms, int depth) {
  for (int k = terms / block_depth * block_depth; k < depth; k += block_depth) {
    const int kept = k < terms ? terms - k : 0;
    const auto is_inside =
        aie::mask<block_size>::from_uint32(is_left ? (1u << block_width * kept) - 1 : ((1u << kept) - 1) * 0x01010101);
    for (bfloat16* block = panel + k * side; block < panel + k * side + slab; block += block_size) {
      aie::store_v(block, aie::select(aie::zeros<bfloat16, block_size>(), aie::load_v<block_size>(block), is_inside));
    }
  }
}

// Every core of a column sees the objects of them all. Panels are numbered along k first, and the left ones first.
void round_object(const Design& design, const Parameters& launch, State& state, const int32_t* object,
                  int32_t* results) {
  const int number = state.object++ - launch.row * rounded_panels * halves;
  if (number < 0 || number >= rounded_panels * halves) return;
  const int place = number / halves, panel = launch.first[0] + state.round * launch.stride[0] + place;
  const bool is_left = panel < launch.left_panels;
  const auto round = is_left ? (design.left_transposed ? round_half<true, true> : round_half<false, false>)
                             : (design.right_transposed ? round_half<false, true> : round_half<true, false>);
  bfloat16* to = at<bfloat16>(results, place * side * side / rounded_panels * sizeof(float));
  aie::set_rounding(aie::rounding_mode::conv_even);
  round(design.depth, number % halves, at<const float>(object, 0), to);
  const int terms = launch.extent[2] - panel % launch.chunks * design.depth;
  if (number % halves && terms < design.depth) clear_past_terms(to, is_left, terms, design.depth);
}

// Rounds.

// Four vectors are in flight, since a store may alias the next load.
void scale_by_pieces(const f32& scale, float* sums, unsigned vectors) {
  const auto factor = fast::cut_invariant(scale);
  for (unsigned n = vectors / 4; n > 0; --n, sums += 4 * lanes) {
    Four scaled;
    FORTLIFT_UNROLL for (int v = 0; v < 4; ++v) {
      scaled.vectors[v] = fast::mul(fast::cut(aie::load_v<lanes>(sums + v * lanes)), factor);
    }
    store_rows(sums, lanes, scaled);
  }
}

// Whole rows are scaled, since `start_round` has made numbers of them all.
FORTLIFT_ROUTINE void scale_sums(const State& state, float* sums) {
  const f32 factor = fl::splat(state.factor);
  const unsigned vectors = (state.tile.size[1] + block_width - 1) / block_width * block_width * side / lanes;
  Range range;
  const float* each = sums;
#pragma clang loop min_iteration_count(8)
  for (unsigned n = vectors / 2; n > 0; --n, each += pair) {
    range.include(aie::load_v<lanes>(each), aie::load_v<lanes>(each + lanes));
  }
  if (pieces_suffice(range.exponents(), {0, 0}, state.factor)) return scale_by_pieces(factor, sums, vectors);
  for (unsigned n = vectors; n > 0; --n, sums += lanes) {
    const f32 scaled = product_of(factor, aie::load_v<lanes>(sums));
    aie::store_v(sums, aie::select(scaled, 0.0f, fixed::is_nothing(fixed::size_of(scaled))));  // as 0 + -0 is
  }
}

void start_round(const Kernel& kernel, const Parameters& launch, State& state, float* sums) {
  const int round = launch.first_round + state.round;
  const int places[] = {round % launch.rounds_along_i, round / launch.rounds_along_i};
  core::Tile& tile = state.tile;
  for (int axis = 0; axis < 2; ++axis) {
    const unsigned origin = launch.first[axis] + unsigned(places[axis]) * launch.stride[axis];
    const int left = launch.extent[axis] - origin;
    tile.origin[axis] = origin;
    tile.size[axis] = left < 0 ? 0 : left < launch.size[axis] ? left : launch.size[axis];
  }
  if (tile.size[0] == 0 || tile.size[1] == 0) tile.size[0] = tile.size[1] = 0;
  tile.last_chunk = true;  // whenever the kernel's own code runs
  state.steps_due = launch.chunks - 1;
  state.objects_due = launch.rows * kernel.objects;
  state.is_scaled = state.is_grainy = false;
  state.factor = kernel.factor.constant;
  if (kernel.factor.scalar >= 0) {  // the constant is then only a sign
    const uint32 sign = __builtin_bit_cast(uint32, kernel.factor.constant) & detail::top_bit;
    state.factor = __builtin_bit_cast(float, *at<const int32_t>(launch.scalars, kernel.factor.scalar) ^ sign);
  }
  if (tile.size[0] == 0) return;  // an idle core sends filler
  const f32 zero = fl::splat(0.0f);
#pragma clang loop min_iteration_count(8)
  for (unsigned n = side * side / lanes; n > 0; --n, sums += lanes) aie::store_v(sums, zero);
}

template <bool checks>
void step_on_floats(const Factor& factor, State& state, float* sums, bfloat16* scratch, int32_t* left_object,
                    int32_t* right_object) {
  const auto& size = state.tile.size;
  const Panel left = {at<float>(left_object, 0), size[0], size[2]},
              right = {at<float>(right_object, 0), size[1], size[2]};
  const int piece = slabs_in(left.depth) * slab;
  if ((left.width | right.width) % lanes || left.depth * side != piece) clear_past_edges(left, right);
  if (!checks || (!state.is_scaled && !state.is_grainy)) {
    // Fewer products need smaller low pieces. A range needs rounding down.
    if constexpr (!checks) aie::set_rounding(aie::rounding_mode::conv_even);
    const Exponents first = cut<checks>(left, left.elements, scratch + 2 * piece, scratch + piece, scratch);
    const Exponents second =
        cut<checks>(right, right.elements, scratch + 3 * piece, scratch + 4 * piece, scratch + 5 * piece);
    state.has_pieces = !checks || pieces_suffice(first, second, state.factor);
    if (!checks || state.has_pieces) return;
    // From here on the terms of this tile take the factor themselves, since without it they might overflow.
    state.is_scaled = !is_one(state.factor);
    if (state.is_scaled && state.tile.origin[2] > 0) scale_sums(state, sums);
  }
  state.is_grainy = add_terms(state, factor, left.elements, right.elements, sums);
}

void step_on_bfloat16s(const Factor&, State& state, float* sums, bfloat16*, int32_t* left, int32_t* right) {
  add_products<1, 0>(state.tile, at<const bfloat16>(left, 0), at<const bfloat16>(right, 0), sums);
}

}  // namespace

// A design of floats has no `round`, and one of bfloat16s no `multiply`.
struct Arithmetic {
  decltype(&step_on_bfloat16s) step;
  decltype(&add_products<1, 0>) multiply;
  decltype(&restore_order) keep_operand;
  decltype(&round_object) round;
};

// The product of the two smallest pieces is under 2^-30 of the whole, and is left out.
const Arithmetic exact = {step_on_floats<true>, add_products<pieces, 3>, restore_order, nullptr};
const Arithmetic unchecked = {step_on_floats<false>, add_products<pieces, 2>, restore_order, nullptr};
const Arithmetic bf16 = {step_on_bfloat16s, nullptr, copy_object, round_object};

void step(const Design& design, const int32_t* parameters, int32_t* words, int32_t* sums, int32_t* scratch,
          int32_t* left, int32_t* right) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  const Kernel& kernel = design.kernels[launch.kernel];
  State& state = *at<State>(words, 0);
  if (launch.left_panels) {
    state.steps_due = 0;
    state.objects_due = launch.rows * rounded_panels * halves - 1;
    return design.arithmetic.round(design, launch, state, left, sums);
  }
  core::Tile& tile = state.tile;
  fl::enter();
  if (state.chunk == 0) start_round(kernel, launch, state, at<float>(sums, 0));
  tile.origin[2] = design.depth * state.chunk++;
  const int rest = launch.extent[2] - tile.origin[2], depth = rest < design.depth ? rest : design.depth;
  tile.size[2] = depth;
  state.has_pieces = false;
  if (depth == 0 || tile.size[0] == 0) return;
  design.arithmetic.step(kernel.factor, state, at<float>(sums, 0), at<bfloat16>(scratch, 0), left, right);
}

void multiply(const Design& design, int32_t* words, int32_t* sums, const int32_t* scratch) {
  const State& state = *at<State>(words, 0);
  if (!state.has_pieces) return;
  const bfloat16* left = at<const bfloat16>(scratch, 0);
  const bfloat16* right = left + pieces * slabs_in(state.tile.size[2]) * slab;
  design.arithmetic.multiply(state.tile, left, right, at<float>(sums, 0));
}

// Every core of a column sees the objects of them all.
void take(const Design& design, const int32_t* parameters, int32_t* words, int32_t* sums, int32_t* scratch,
          const int32_t* object) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  State& state = *at<State>(words, 0);
  if (launch.left_panels) return design.arithmetic.round(design, launch, state, object, sums);
  const int objects = design.kernels[launch.kernel].objects, number = state.object++ - launch.row * objects;
  if (number < 0 || number >= objects || state.tile.size[0] == 0) return;
  design.arithmetic.keep_operand(design, number, at<const float>(object, 0), at<float>(scratch, 0));
}

void finish(const Design& design, const int32_t* parameters, int32_t* words, int32_t* sums, int32_t* scratch) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  State& state = *at<State>(words, 0);
  state.chunk = state.object = 0;
  if (++state.round == launch.rounds) state.round = 0;
  if (launch.left_panels || state.tile.size[0] == 0) return;
  fl::enter();
  if (!state.is_scaled && !is_one(state.factor) && launch.extent[2] > 0) scale_sums(state, at<float>(sums, 0));
  put_in_rows(at<float>(sums, 0), state.tile);
  design.kernels[launch.kernel].finish(state.tile, {launch.scalars, nullptr, sums, scratch});
}

}  // namespace fortlift::product
