// How gfortran holds an allocatable or a pointer, since its version 8.
#pragma once

#include <cstddef>

#include "fortlift_loop.h"

namespace fortlift {

// Describes an array. C descriptors would need Fortran 2018, and much more code at each call.
struct Descriptor {
  char* base;
  Index offset;
  Index element_bytes;
  int version;
  signed char rank, type;
  short attribute;
  Index span;
  struct {
    Index stride, lower, upper;
  } dimensions[max_rank];
};

// Only the dimensions in use are stored, and a scalar has just its address.
inline Index descriptor_bytes(int rank) {
  return rank ? offsetof(Descriptor, dimensions) + rank * sizeof(Descriptor::dimensions[0]) : sizeof(char*);
}

// `unit` is the bytes that a stride of 1 stands for.
inline Argument array_of(const Descriptor& descriptor, int rank, Index unit) {
  Argument array{};
  array.base = descriptor.base;
  array.rank = rank;
  for (int d = 0; d < rank; ++d) {
    const auto [stride, lower, upper] = descriptor.dimensions[d];
    array.lower[d] = lower;
    array.extent[d] = upper < lower ? 0 : upper - lower + 1;
    array.stride[d] = stride * unit;
  }
  return array;
}

}  // namespace fortlift
