// Strided transfers, and the few shim tasks that carry many of them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "fortlift_chip.h"
#include "fortlift_loop.h"

namespace fortlift::aie {

// DMA moves whole words, so transfers count in those.
using chip::word_bytes;
constexpr Index words_for(Index bytes) { return (bytes + word_bytes - 1) / word_bytes; }

// Words of one XRT buffer, in the order in which they travel.
struct Transfer {
  struct Dimension {
    Index size = 1, stride = 0;
    bool operator==(const Dimension& other) const { return size == other.size && stride == other.stride; }
  };
  static constexpr int most_dimensions = 6;

  int buffer = 0;
  Index offset = 0;
  int rank = 0;
  std::array<Dimension, most_dimensions> dimensions{};  // innermost first

  static Transfer linear(int buffer, Index offset, Index words) { return Transfer{buffer, offset}.repeated(words, 1); }
  // With one more outer dimension, which is merged into the last where the two are contiguous.
  Transfer repeated(Index size, Index stride) const;
  // `count` indices of the outermost dimension, from `first`.
  Transfer part(Index first, Index count) const;
  Index words() const;
  Index end() const;  // past the last word that it touches
  bool is_linear() const { return rank == 0 || (rank == 1 && dimensions[0].stride == 1); }
};

// A transfer in the four dimensions of a shim's descriptor, and the steps of the launch that it serves.
struct Task {
  int buffer;
  Index offset;
  std::array<Transfer::Dimension, 4> dimensions;  // innermost first
  Index first_step, last_step;
};

constexpr Index longest_stride = chip::shim::longest_stride_words;

// A DMA channel of a shim.
struct Port {
  int shim, number;
  bool to_device;
};

struct Queue : Port {
  std::vector<Task> tasks;
};

// The transfers of one shim channel, in order.
class Channel : public Port {
 public:
  Channel(int shim, int number, bool to_device, bool joins_steps = true)
      : Port{shim, number, to_device}, joins_steps(joins_steps) {}
  const bool joins_steps;  // whether one task may serve several

  void add(const Transfer& transfer, Index step);
  const Transfer* last() const { return pieces_.empty() ? nullptr : &pieces_.back().transfer; }
  // A task costs as much as two thousand words, so transfers that repeat at even distances become one.
  std::vector<Task> tasks() const;
  Queue queue() const { return {*this, tasks()}; }

 private:
  struct Piece {
    Transfer transfer;
    Index first_step, last_step;
  };
  std::vector<Piece> merge_runs(const std::vector<Piece>& pieces) const;
  std::vector<Piece> pieces_;
};

}  // namespace fortlift::aie
