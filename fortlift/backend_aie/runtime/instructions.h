// The NPU's instruction stream: register writes, address patches and waits, in MLIR-AIE's transaction format.
#pragma once

#include <cstdint>
#include <vector>

#include "fortlift_aie.h"
#include "transfer.h"

namespace fortlift::aie {

class Instructions {
 public:
  explicit Instructions(int columns);

  // The first `bytes` of one of the generated header's blocks, and then the scalars, which lie at its end.
  void write_parameters(const Core& core, const void* block, size_t bytes, const std::vector<std::int32_t>& scalars);
  void start(const Port& channel, const Task& task, int descriptor, bool token);
  void wait(const Port& channel);

  // Starts every channel's tasks as early as its queue allows, and waits for them all.
  void run(const std::vector<Queue>& channels);
  void run(const std::vector<Channel>& channels);
  // Makes the copies for each step in turn, and awaits each before the next starts.
  void run_blocking(const std::vector<Channel>& channels, const List<Copy>& copies);

  const std::vector<std::uint32_t>& words() const { return words_; }

 private:
  void write(int column, int row, std::uint32_t offset, std::uint32_t value);
  void record(std::initializer_list<std::uint32_t> words);
  std::vector<std::uint32_t> words_;
};

}  // namespace fortlift::aie
