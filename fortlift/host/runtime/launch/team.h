// Lets one thread do a loop's work for its whole team.
#pragma once

#include <functional>
#include <vector>

#include "data/item.h"

namespace fortlift {

// Every thread of the team calls this with the loop's arguments as it sees them, and all get what `lead` gives.
// One thread calls that, when all have arrived, and tells it whether they all see the same data.
bool decide_for_team(const std::vector<Item>& items, const std::function<bool(bool is_alike)>& lead);

void wait_for_team();

}  // namespace fortlift
