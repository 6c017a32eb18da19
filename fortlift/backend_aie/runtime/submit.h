// What every kind of launch needs: its limits, its scalars, and the staging around the run itself.
#pragma once

#include "instructions.h"
#include "packing.h"
#include "watchdog.h"

namespace fortlift::aie {

constexpr Index launch_staging_bytes = 16 << 20;
constexpr Index launch_windows = 1 << 17;  // bounds the instruction stream

std::vector<std::int32_t> scalar_words(const Call& call, const List<Scalar>& scalars);

// Its contents are lost when it grows.
xrt::bo& staging_of_at_least(Index words);

// Gathers the staged operands, runs the instructions, and scatters the staged results, which the packer must list last.
void submit(const Routes& routes, Packer& packer, const Instructions& instructions, Usage& usage);

}  // namespace fortlift::aie
