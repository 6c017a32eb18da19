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
};

// The target is aligned, and there are at least four vectors.
void move_vectors(const int32_t* __restrict from, int32_t* __restrict to, int words) {
#pragma clang loop min_iteration_count(4)
  for (int i = 0; i + vector_words <= words; i += vector_words) aie::store_v(to + i, unaligned::load(from + i));
}

// It writes just those words.
void move(const int32_t* from, int32_t* to, int words) {
  if (words < vector_words) {
    for (int i = 0; i < words; ++i) to[i] = from[i];
    return;
  }
  const int head = -reinterpret_cast<uintptr_t>(to) % chip::vector_bytes / chip::word_bytes;
  if (head) unaligned::store(to, unaligned::load(from));
  if (words - head >= 4 * vector_words) {
    move_vectors(from + head, to + head, words - head);
  } else {
    for (int i = head; i + vector_words <= words; i += vector_words) aie::store_v(to + i, unaligned::load(from + i));
  }
  const int last = words - vector_words;
  if ((words - head) % vector_words) unaligned::store(to + last, unaligned::load(from + last));
}

// Makes the moves that come next, and gives the command after them.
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
  if (next == 0) move_vectors(in, scratch, chip::chains::in_bytes / chip::word_bytes);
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
