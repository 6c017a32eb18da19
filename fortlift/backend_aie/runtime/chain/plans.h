// The plans so far. A time loop needs few, and each is made once.
#pragma once

#include "chain/plan.h"

namespace fortlift::aie::chain {

// An estimate, without a launch. Nothing if the pass does not fit the cores.
std::optional<double> cycles_of(const Pass& pass, const Design& design);
// Null if the tiles of that estimate do not fit after all. Then the estimate moves on to the next best.
std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design);

}  // namespace fortlift::aie::chain
