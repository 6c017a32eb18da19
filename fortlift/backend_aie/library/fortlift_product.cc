#include "fortlift_product.h"

#include "fortlift_vector.h"

// This marks a loop of eight or more iterations. The vendor's compiler pipelines only a loop that it knows is long.
#ifdef __AIECC__
#define FORTLIFT_LONG_LOOP _Pragma("clang loop min_iteration_count(8)")
#else
#define FORTLIFT_LONG_LOOP
#endif

namespace fortlift::product {
namespace {

namespace fl = fortlift::vector;
using core::at;
using detail::all, detail::f32, detail::i32, detail::lanes, detail::u32;

constexpr int block_depth = chip::product::depth, block_width = chip::product::width;
constexpr int block_size = block_depth * block_width;
static_assert(block_depth == 8 && block_width == 4 && lanes == 16, "the shuffles here are written for these shapes");

// The right panel is the first operand of an mmul, because Fortran's matrices lie column by column.
using Mmul = aie::mmul<block_width, block_depth, block_width, bfloat16, bfloat16>;
using Block = aie::vector<bfloat16, block_size>;

constexpr int slab = side * block_depth;  // the elements of a panel in one block along k
constexpr int pieces = 3;
// The operands of so many blocks leave registers free for loading the next.
constexpr int blocks_along_i = 4, blocks_along_j = 2, accumulators = blocks_along_i * blocks_along_j;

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
void restore_order(const Design& design, const float* object, float* to) {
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

// Panels.

struct Panel {
  float* elements;
  int width, depth;  // of the part that is used

  int vectors() const { return (width + lanes - 1) / lanes * (slab / side); }  // that the products read in each slab
};

// DMA reads on past an edge, and what it finds there may be NaN. Each lane's place in its block is given for the first
// of a block's two vectors.
void clear_past_edges(const Panel& panel, const i32& across, const i32& down, int next_across, int next_down) {
  for (int k = 0; k < panel.depth; k += block_depth) {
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

// Cuts each float into three bfloat16s, largest first, whose sum is exactly that float.
template <bool checks>
Exponents cut(const Panel& panel, bfloat16* __restrict to, int piece_size) {
  const u32 no_sign = all(~detail::top_bit), upper_half = all(0xffff0000u), one = all(1u);
  u32 least = all(~0u), most = all(0u);
  // The slabs of a panel of full width make one run.
  const int end = (panel.depth + block_depth - 1) / block_depth * slab, used = panel.vectors() * lanes;
  const int run = used == slab ? end : used, pitch = used == slab ? end : slab;
  const float* elements = panel.elements;
  for (int first = 0; first < end; first += pitch) {
    FORTLIFT_LONG_LOOP
    for (int n = first; n < first + run; n += lanes) {
      const f32 whole = aie::load_v<lanes>(elements + n);
      // The first piece is truncated: were it rounded up to a power of two, the adder would lose the float's last bit.
      const aie::accum<accfloat, lanes> head(aie::bit_and(upper_half, whole.cast_to<uint32>()).cast_to<float>());
      aie::accum<accfloat, lanes> rest(whole);
      FORTLIFT_UNROLL for (int piece = 0; piece < pieces; ++piece) {
        const auto part = (piece == 0 ? head : rest).to_vector<bfloat16>();
        aie::store_v(to + piece * piece_size + n, part);
        if (piece + 1 < pieces) rest = aie::sub(rest, part);
      }
      if constexpr (checks) {
        const u32 magnitude = aie::bit_and(no_sign, whole.cast_to<uint32>());
        most = aie::max(most, magnitude);
        least = aie::min(least, aie::sub(magnitude, one));  // so that a zero comes last
      }
    }
  }
  return checks ? Exponents{exponent(aie::reduce_min(least)), exponent(aie::reduce_max(most))} : Exponents{};
}

FORTLIFT_INLINE bool is_one(float x) { return __builtin_bit_cast(uint32, x) == __builtin_bit_cast(uint32, 1.0f); }

// Whether nothing overflows, no piece or product of pieces underflows, and so the factor can wait until the end.
// A float's last bit is 2^-23 of its first, so above 2^-103 every piece is normal; -78 is as for `mul`.
bool pieces_suffice(Exponents left, Exponents right, float factor) {
  const uint32 magnitude = __builtin_bit_cast(uint32, factor) & ~detail::top_bit;
  const int power = magnitude ? exponent(magnitude) : 0, margin = (power < 0 ? -power : power) + 1;
  return margin <= 40 && left.most + margin < 127 && right.most + margin < 127 &&
         left.most + right.most + margin < 96 && left.least - margin > -103 && right.least - margin > -103 &&
         left.least + right.least - margin > -78;
}

// Products.

template <int count>
FORTLIFT_INLINE void load_blocks(Block (&blocks)[count], const bfloat16* from) {
  FORTLIFT_UNROLL for (int n = 0; n < count; ++n) blocks[n] = aie::load_v<block_size>(from + n * block_size);
}

// Adds the products of pieces whose ranks, counted from 0 for the largest, sum to at most `last_rank`. Each piece that
// is loaded meets all the others while it is in a register.
template <int count, int last_rank>
void add_products(const core::Tile& tile, const bfloat16* __restrict left, const bfloat16* __restrict right,
                  int piece_size, float* __restrict sums) {
  const int width = tile.size[0], height = tile.size[1], end = tile.size[2] * side;
  if (height <= 0 || end <= 0) return;  // which spares the inner loops their own tests
  for (int i = 0; i < width; i += blocks_along_i * block_width) {
    for (int j = 0; j < height; j += blocks_along_j * block_width) {
      float* corner = sums + j * side + i;
      // Pieces are summed apart from the tile's total, which would round the small ones away.
      Mmul products[accumulators];
      if constexpr (count == 1) {
        FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
          products[n] = Mmul(aie::load_v<lanes>(corner + n * side));
        }
      }
      for (int k = 0; k < end; k += slab) {
        Block lefts[blocks_along_i], rights[count][blocks_along_j];
        FORTLIFT_UNROLL for (int p = count - 1; p >= 0; --p) {
          load_blocks(lefts, left + p * piece_size + k + i * block_depth);
          FORTLIFT_UNROLL for (int q = count - 1; q >= 0; --q) {
            if (p + q > last_rank) continue;
            const bool is_new = p == count - 1 || p + q == last_rank;
            if (is_new) load_blocks(rights[q], right + q * piece_size + k + j * block_depth);
            FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
              products[n].mac(rights[q][n / blocks_along_i], lefts[n % blocks_along_i]);
            }
          }
        }
      }
      FORTLIFT_UNROLL for (int n = 0; n < accumulators; ++n) {
        const f32 sum = products[n].template to_vector<float>();
        aie::store_v(corner + n * side, count == 1 ? sum : aie::add(aie::load_v<lanes>(corner + n * side), sum));
      }
    }
  }
}

FORTLIFT_ROUTINE f32 times(const f32& a, const f32& b) { return fl::mul(a, b); }

// Each term as the loop's text has it, in order.
void add_terms(const State& state, const Factor& factor, const float* left, const float* right, float* sums) {
  const core::Tile& tile = state.tile;
  const f32 scale = fl::splat(state.factor);
  const auto scaled = [&](const f32& v, int place) {
    return state.is_scaled && factor.place == place ? times(scale, v) : v;
  };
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
          sum = aie::add(sum, scaled(times(lefts.vectors[n], rights.vectors[n]), Factor::on_product));
        }
        aie::store_v(sums_at(sums, i, j), sum);
      }
    }
  }
}

// Rounds.

void scale_sums(const State& state, float* sums) {
  const f32 factor = fl::splat(state.factor);
  const int end = (state.tile.size[1] + block_width - 1) / block_width * block_width * side, width = state.tile.size[0];
  for (int row = 0; row < end; row += side) {
    for (int n = row; n < row + width; n += lanes) aie::store_v(sums + n, times(factor, aie::load_v<lanes>(sums + n)));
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
  state.is_scaled = false;
  state.factor = kernel.factor.constant;
  if (kernel.factor.scalar >= 0) {  // the constant is then only a sign
    const uint32 sign = __builtin_bit_cast(uint32, kernel.factor.constant) & detail::top_bit;
    state.factor = __builtin_bit_cast(float, *at<const int32_t>(launch.scalars, kernel.factor.scalar) ^ sign);
  }
  const f32 nothing = fl::splat(-0.0f);
  FORTLIFT_LONG_LOOP
  for (int n = 0; n < side * side; n += lanes) aie::store_v(sums + n, nothing);
}

void step_on_floats(const Design& design, const Factor& factor, State& state, float* sums, bfloat16* scratch,
                    const Panel& left, const Panel& right) {
  const int piece_size = side * design.depth;
  bfloat16* right_pieces = scratch + pieces * piece_size;
  if ((left.width | right.width) % lanes || left.depth % block_depth) clear_past_edges(left, right);
  if (!state.is_scaled) {
    aie::set_rounding(aie::rounding_mode::conv_even);
    const auto cut_up = design.arithmetic == Arithmetic::fast ? cut<false> : cut<true>;
    const Exponents first = cut_up(left, scratch, piece_size), second = cut_up(right, right_pieces, piece_size);
    state.has_pieces = design.arithmetic == Arithmetic::fast || pieces_suffice(first, second, state.factor);
    if (state.has_pieces) return;
    fl::enter();
    // From here on the terms of this tile take the factor themselves, since without it they might overflow.
    state.is_scaled = !is_one(state.factor);
    if (state.is_scaled && state.tile.origin[2] > 0) scale_sums(state, sums);
  }
  add_terms(state, factor, left.elements, right.elements, sums);
}

}  // namespace

void step(const Design& design, const int32_t* parameters, int32_t* words, int32_t* sums, int32_t* scratch,
          int32_t* left, int32_t* right) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  const Kernel& kernel = design.kernels[launch.kernel];
  State& state = *at<State>(words, 0);
  core::Tile& tile = state.tile;
  fl::enter();
  if (state.chunk == 0) start_round(kernel, launch, state, at<float>(sums, 0));
  tile.origin[2] = design.depth * state.chunk++;
  const int rest = launch.extent[2] - tile.origin[2], depth = rest < design.depth ? rest : design.depth;
  tile.size[2] = depth;
  state.has_pieces = false;
  if (depth == 0 || tile.size[0] == 0) return;
  if (design.arithmetic == Arithmetic::bf16) {
    add_products<1, 0>(tile, at<const bfloat16>(left, 0), at<const bfloat16>(right, 0), 0, at<float>(sums, 0));
  } else {
    step_on_floats(design, kernel.factor, state, at<float>(sums, 0), at<bfloat16>(scratch, 0),
                   {at<float>(left, 0), tile.size[0], depth}, {at<float>(right, 0), tile.size[1], depth});
  }
}

// The product of the two smallest pieces is under 2^-33 of the whole, and is left out.
void multiply(const Design& design, int32_t* words, int32_t* sums, const int32_t* scratch) {
  const State& state = *at<State>(words, 0);
  if (!state.has_pieces) return;
  const int piece_size = side * design.depth;
  const bfloat16* left = at<const bfloat16>(scratch, 0);
  const auto add = design.arithmetic == Arithmetic::fast ? add_products<pieces, 2> : add_products<pieces, 3>;
  add(state.tile, left, left + pieces * piece_size, piece_size, at<float>(sums, 0));
}

// Every core of a column sees the objects of them all.
void take(const Design& design, const int32_t* parameters, int32_t* words, int32_t* scratch, const int32_t* object) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  State& state = *at<State>(words, 0);
  const int objects = design.kernels[launch.kernel].objects, number = state.object++ - launch.row * objects;
  if (number < 0 || number >= objects || state.tile.size[0] == 0) return;
  if (design.arithmetic != Arithmetic::bf16) {
    return restore_order(design, at<const float>(object, 0), at<float>(scratch, 0) + number * side * design.depth);
  }
  const int size = side * design.depth / 2;
  FORTLIFT_LONG_LOOP
  for (int n = 0; n < size; n += lanes) aie::store_v(scratch + number * size + n, aie::load_v<lanes>(object + n));
}

void finish(const Design& design, const int32_t* parameters, int32_t* words, int32_t* sums, int32_t* scratch) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  State& state = *at<State>(words, 0);
  state.chunk = state.object = 0;
  if (++state.round == launch.rounds) state.round = 0;
  if (state.tile.size[0] == 0) return;
  fl::enter();
  if (!state.is_scaled && !is_one(state.factor) && launch.extent[2] > 0) scale_sums(state, at<float>(sums, 0));
  put_in_rows(at<float>(sums, 0), state.tile);
  design.kernels[launch.kernel].finish(state.tile, {launch.scalars, nullptr, sums, scratch});
}

}  // namespace fortlift::product
