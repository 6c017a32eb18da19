// Moves windows between the program's variables and their packed form.
#pragma once

#include <vector>

#include "launch/call.h"
#include "fortlift_coral.h"

namespace fortlift::coral {

// The iterations of one launch.
struct Box {
  Coordinates start{}, size{};
};

// The elements from one row, plane and so on to the next, and last the whole window's. It saturates.
std::vector<Index> pitches(const Window& window, const Coordinates& size);

// Bytes without the padding.
Index payload(const Window& window, const Coordinates& size);

// Both count in `usage` the bytes that could not be moved as they lay.
void pack(const Call& call, const Window& window, const Box& box, char* packed, Usage& usage);
void unpack(const Call& call, const Window& window, const Box& box, const char* packed, Usage& usage);

}  // namespace fortlift::coral
