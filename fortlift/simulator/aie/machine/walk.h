// The way that DMA walks memory.
#pragma once

#include "memory.h"

namespace fortlift::simulator {

// Words in the order that a descriptor visits them. The outermost dimension has no size: it runs until the end.
class Walk {
 public:
  static constexpr int kRank = 4;
  static constexpr uint64_t kEndless = UINT64_MAX;

  Walk() = default;
  Walk(char* start, uint64_t words) : start_(start), left_(words) {}

  void set_dimension(int dimension, uint64_t size, uint64_t stride) {
    size_[dimension] = size;
    stride_[dimension] = stride;
  }

  uint64_t left() const { return left_; }

  // The furthest word that the whole walk visits, or a close bound if it stops part-way through a row.
  uint64_t reach() const {
    uint64_t steps = left_, furthest = 0;
    for (int d = 0; d < kRank; ++d) {
      furthest += (std::min(steps, size_[d]) - 1) * stride_[d];
      steps = (steps - 1) / size_[d] + 1;
    }
    return furthest;
  }

  // How many words at a time lie side by side.
  uint64_t run() const {
    uint64_t words = 1;
    for (int d = 0; d < kRank && (stride_[d] == words || size_[d] == 1); ++d) {
      if (size_[d] == kEndless) return left_;
      words *= size_[d];
    }
    return std::min(words, left_);
  }

  // Steps over the next words and returns them if they lie side by side; otherwise returns null and stays.
  char* take_if_contiguous(uint64_t words) {
    if (stride_[0] != 1 || words > size_[0] - index_[0]) return nullptr;
    char* first = here();
    advance(words);
    return first;
  }

  void read(char* to, uint64_t words) {
    visit(words, [&](char* run, size_t bytes) {
      std::memcpy(to, run, bytes);
      to += bytes;
    });
  }

  void write(const char* from, uint64_t words) {
    visit(words, [&](char* run, size_t bytes) {
      std::memcpy(run, from, bytes);
      from += bytes;
    });
  }

 private:
  char* here() const { return start_ + offset_ * kWordBytes; }

  template <typename Copy>
  void visit(uint64_t words, Copy copy) {
    while (words) {
      uint64_t row = std::min(words, size_[0] - index_[0]);
      if (stride_[0] == 1) {
        copy(here(), row * kWordBytes);
      } else {
        for (uint64_t i = 0; i < row; ++i) copy(here() + i * stride_[0] * kWordBytes, kWordBytes);
      }
      advance(row);
      words -= row;
    }
  }

  void advance(uint64_t words) {
    left_ -= words;
    index_[0] += words;
    offset_ += words * stride_[0];
    for (int d = 0; d + 1 < kRank && index_[d] == size_[d]; ++d) {
      offset_ += stride_[d + 1] - size_[d] * stride_[d];
      index_[d] = 0;
      ++index_[d + 1];
    }
  }

  char* start_ = nullptr;
  uint64_t left_ = 0;
  uint64_t offset_ = 0;
  uint64_t index_[kRank] = {};
  uint64_t size_[kRank] = {kEndless, kEndless, kEndless, kEndless};
  uint64_t stride_[kRank] = {1, 0, 0, 0};
};

}  // namespace fortlift::simulator
