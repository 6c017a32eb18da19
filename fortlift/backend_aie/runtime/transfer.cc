#include "transfer.h"

#include <algorithm>

namespace fortlift::aie {
namespace {

using Dimensions = std::array<Transfer::Dimension, 4>;

// A descriptor has four dimensions. The last is the task's repeat count, and alone may have a stride of 0.
constexpr Index longest[4] = {chip::shim::largest_size, chip::shim::largest_size, chip::shim::longest_transfer_words,
                              64};

Index largest_factor(Index size, Index most) {
  Index factor = std::min(size, most);
  while (size % factor) --factor;
  return factor;
}

std::optional<Dimensions> encode(const Transfer& transfer) {
  Dimensions encoded{};
  encoded[0].stride = 1;
  int slot = 0;
  for (int d = 0; d < transfer.rank; ++d) {
    auto [size, stride] = transfer.dimensions[d];
    if (stride < 0 || stride > longest_stride) return {};
    // A contiguous run is only a length, unless there is more inside the three inner dimensions.
    const bool repeats_only =
        transfer.rank == 2 && transfer.dimensions[1].size <= longest[3] && transfer.dimensions[1].stride == 0;
    if (d == 0 && stride == 1 && (transfer.rank == 1 || repeats_only)) {
      encoded[0].size = size;
      slot = 3;
      continue;
    }
    for (slot = stride == 0 ? std::max(slot, 3) : slot; size > 1; ++slot) {
      if (slot > 3 || stride > longest_stride) return {};
      const bool fits_third = slot < 2 && d + 1 == transfer.rank && size > longest[slot];
      const Index factor = fits_third ? 1 : largest_factor(size, longest[slot]);
      if (factor > 1) encoded[slot] = {factor, stride};
      size /= factor;
      stride *= factor;
    }
  }
  return encoded;
}

bool same_shape(const Transfer& first, const Transfer& second) {
  return first.buffer == second.buffer && first.rank == second.rank &&
         std::equal(first.dimensions.begin(), first.dimensions.begin() + first.rank, second.dimensions.begin());
}

}  // namespace

Transfer Transfer::repeated(Index size, Index stride) const {
  Transfer whole = *this;
  if (size == 1) return whole;
  Dimension* outer = rank ? &whole.dimensions[rank - 1] : nullptr;
  if (outer && outer->size * outer->stride == stride) {
    outer->size *= size;
  } else {
    whole.dimensions[whole.rank++] = {size, stride};
  }
  return whole;
}

Transfer Transfer::part(Index first, Index count) const {
  Transfer inner = *this;
  const Index stride = dimensions[--inner.rank].stride;
  inner.offset += first * stride;
  return inner.repeated(count, stride);
}

Index Transfer::words() const {
  Index words = 1;
  for (int d = 0; d < rank; ++d) words *= dimensions[d].size;
  return words;
}

Index Transfer::end() const {
  Index last = offset;
  for (int d = 0; d < rank; ++d) last += (dimensions[d].size - 1) * dimensions[d].stride;
  return last + 1;
}

void Channel::add(const Transfer& transfer, Index step) {
  const Transfer* previous = last();
  if (previous && previous->is_linear() && transfer.is_linear() && previous->buffer == transfer.buffer &&
      previous->end() == transfer.offset && (joins_steps || pieces_.back().last_step == step)) {
    pieces_.back().transfer = Transfer::linear(transfer.buffer, previous->offset, previous->words() + transfer.words());
    pieces_.back().last_step = step;
  } else if (encode(transfer)) {
    pieces_.push_back({transfer, step, step});
  } else {
    for (Index k = 0; k < transfer.dimensions[transfer.rank - 1].size; ++k) add(transfer.part(k, 1), step);
  }
}

std::vector<Channel::Piece> Channel::merge_runs(const std::vector<Piece>& pieces) const {
  std::vector<Piece> merged;
  for (size_t first = 0; first < pieces.size();) {
    const Transfer& head = pieces[first].transfer;
    const auto continues = [&](size_t next, Index distance) {
      return next < pieces.size() && same_shape(head, pieces[next].transfer) &&
             (joins_steps || pieces[next].first_step == pieces[first].first_step) &&
             pieces[next].transfer.offset - pieces[next - 1].transfer.offset == distance;
    };
    const Index distance = first + 1 < pieces.size() ? pieces[first + 1].transfer.offset - head.offset : 0;
    Index count = 1;
    if (head.rank < Transfer::most_dimensions && continues(first + 1, distance) && encode(head.repeated(2, distance))) {
      while (count < longest[3] && continues(first + count, distance)) ++count;
      const Index safe = count;
      if (encode(head.repeated(longest[3] + 3, distance))) {
        while (continues(first + count, distance)) ++count;
      }
      if (!encode(head.repeated(count, distance))) count = encode(head.repeated(safe, distance)) ? safe : 2;
    }
    merged.push_back({head.repeated(count, distance), pieces[first].first_step, pieces[first + count - 1].last_step});
    first += count;
  }
  return merged;
}

std::vector<Task> Channel::tasks() const {
  std::vector<Piece> pieces = pieces_;
  for (size_t before = pieces.size() + 1; pieces.size() < before;) {
    before = pieces.size();
    pieces = merge_runs(pieces);
  }
  std::vector<Task> tasks;
  for (const auto& [transfer, first_step, last_step] : pieces) {
    tasks.push_back({transfer.buffer, transfer.offset, *encode(transfer), first_step, last_step});
  }
  return tasks;
}

}  // namespace fortlift::aie
