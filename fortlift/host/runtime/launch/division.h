// Where a run's outermost axis can be cut, so that the device and the CPU never write to one cache line at once.
#pragma once

#include "launch/call.h"

namespace fortlift {

// Iterations, counted from 0.
using Piece = Range;

// The device takes the first iterations and the CPU the rest. Those beside `concurrent` wait for the device to finish.
struct Division {
  Index iterations = 0, on_device = 0;
  Piece concurrent;
};

// The axis of the DO statement, or -1 if nothing shows which that is.
int outermost_axis(const Nest& nest);

// Gives the CPU about `wanted` iterations, or none if no cut is safe. Each side has its own copy of the variables
// that are `reduced`.
Division divide(const Call& call, int axis, Index wanted, const std::vector<bool>& reduced);

}  // namespace fortlift
