// What every kind of launch needs: its limits, its scalars, and the staging around the run itself.
#pragma once

#include <chrono>

#include "instructions.h"
#include "packing.h"
#include "watchdog.h"

namespace fortlift::aie {

constexpr Index launch_staging_bytes = 16 << 20;
constexpr Index launch_windows = 1 << 17;  // bounds the instruction stream

std::vector<std::int32_t> scalar_words(const Call& call, const Graph& graph);

// Its contents are lost when it grows.
xrt::bo& staging_of_at_least(Index words);

// `stage` gives the number of bytes that it rearranged.
template <typename Stage>
void count_staging(Usage& usage, Stage stage) {
  const auto start = std::chrono::steady_clock::now();
  const Index bytes = stage();
  usage.bytes_staged += bytes;
  if (bytes) usage.staging_nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

// Gathers the staged operands, runs the instructions, and scatters the staged results, which the packer must list last.
void submit(const Routes& routes, Packer& packer, const Instructions& instructions, bool is_last, Usage& usage);

}  // namespace fortlift::aie
