#include "fortlift_chain.h"

#include "fortlift_core.h"
#include "fortlift_unaligned.h"

namespace fortlift::chain {
namespace {

using core::vector_words;
namespace commands = chip::commands;

// Starts as zeros, and each launch leaves it so.
struct State {
  int32_t due;   // packets to give; the design reads this word
  int32_t next;  // the command, in half words from the start of scratch; 0 if the next packet brings more
  int32_t ends;  // the design reads this one too
};

// The target is aligned. All its vectors lie alike in the source's blocks, so the loop only steps two pointers.
__attribute__((always_inline)) inline void move_vectors(const int32_t* __restrict from, int32_t* __restrict to,
                                                        int count) {
  const int32_t *first = unaligned::block_of(from), *last = unaligned::block_of(from + vector_words - 1);
  const unsigned skipped = from - first;
#pragma clang loop min_iteration_count(4)
  for (int k = 0; k < count; ++k, first += vector_words, last += vector_words, to += vector_words) {
    const auto rest = aie::load_v<unaligned::block_words>(last).grow<vector_words>();
    aie::store_v(to, aie::shuffle_down_fill(aie::load_v<vector_words>(first), rest, skipped));
  }
}

// It writes just those words.
__attribute__((always_inline)) inline void move(const int32_t* __restrict from, int32_t* __restrict to,
                                                unsigned words) {
  if (words < vector_words) {
    for (unsigned i = 0; i < words; ++i) to[i] = from[i];
    return;
  }
  const unsigned head = -reinterpret_cast<uintptr_t>(to) % chip::access_bytes / chip::word_bytes;
  const unsigned count = (words - head) / vector_words, last = words - vector_words;
  if (head) unaligned::store(to, unaligned::load(from));
  if (count >= 4) {
    move_vectors(from + head, to + head, count);
  } else {
    for (unsigned i = head; i <= last; i += vector_words) aie::store_v(to + i, unaligned::load(from + i));
  }
  if ((words - head) % vector_words) unaligned::store(to + last, unaligned::load(from + last));
}

// Makes the moves that come next, and gives the command after them.
// No move's source overlaps its target.
int moves(const uint16_t* list, int next, int count, const int32_t* from, int32_t* to) {
  for (; count > 0; --count, next += 3) move(from + list[next + 1], to + list[next + 2], list[next]);
  return next;
}

const uint16_t* commands_in(const int32_t* scratch) { return core::at<const uint16_t>(scratch, 0); }

}  // namespace

void take(const Kernel*, int32_t* words, int32_t* scratch, const int32_t* in) {
  State& state = *core::at<State>(words, 0);
  const uint16_t* list = commands_in(scratch);
  const int next = state.next;
  if (next == 0) move_vectors(in, scratch, chip::chains::in_bytes / chip::vector_bytes);
  state.due = list[next + 1];
  state.next = moves(list, next + 2, list[next] >> commands::kind_bits, in, scratch);
}

void work(const Kernel* kernels, int32_t* words, int32_t* scratch) {
  State& state = *core::at<State>(words, 0);
  const uint16_t* list = commands_in(scratch);
  for (int next = state.next;;) {
    const int kind = list[next] & ((1 << commands::kind_bits) - 1), rest = list[next] >> commands::kind_bits;
    if (kind == commands::call) {
      kernels[rest & ((1 << commands::kernel_bits) - 1)](list + next, scratch);
      next += rest >> commands::kernel_bits;
    } else if (kind == commands::move) {
      next = moves(list, next + 1, rest, scratch, scratch);
    } else {
      if (kind == commands::end) state.ends = 1;
      state.next = kind == commands::refill ? 0 : next;
      return;
    }
  }
}

void give(const Kernel*, int32_t* words, int32_t* scratch, int32_t* out) {
  State& state = *core::at<State>(words, 0);
  const uint16_t* list = commands_in(scratch);
  state.next = moves(list, state.next + 1, list[state.next] >> commands::kind_bits, scratch, out);
}

}  // namespace fortlift::chain
