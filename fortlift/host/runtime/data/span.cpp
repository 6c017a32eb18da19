#include "data/span.h"

namespace fortlift {
namespace {

bool same(const Span& a, const Span& b) {
  if (a.begin != b.begin || a.run != b.run || a.rank != b.rank) return false;
  for (int d = 0; d < a.rank; ++d) {
    if (a.extent[d] != b.extent[d] || a.stride[d] != b.stride[d]) return false;
  }
  return true;
}

void insert_dimension(Span& span, Index extent, Index stride) {
  int d = span.rank++;
  for (; d > 0 && span.stride[d - 1] > stride; --d) {
    span.extent[d] = span.extent[d - 1];
    span.stride[d] = span.stride[d - 1];
  }
  span.extent[d] = extent;
  span.stride[d] = stride;
}

}  // namespace

Span Span::of_bytes(char* begin, Index bytes) {
  Span span;
  span.begin = begin;
  span.end = begin + bytes;
  span.run = bytes;
  return span;
}

Span Span::of_elements(const Argument& array, Index element_bytes) {
  if (!array.base || element_bytes == 0) return {};
  Span sorted = of_bytes(array.base, element_bytes);
  for (int d = 0; d < array.rank; ++d) {
    Index extent = array.extent[d], stride = array.stride[d];
    if (extent == 0) return {};
    if (extent == 1) continue;
    (stride < 0 ? sorted.begin : sorted.end) += (extent - 1) * stride;
    insert_dimension(sorted, extent, stride < 0 ? -stride : stride);
  }
  Span span = sorted;
  span.rank = 0;
  for (int d = 0; d < sorted.rank; ++d) {
    if (span.dense() && sorted.stride[d] == span.run) {
      span.run *= sorted.extent[d];
    } else {
      insert_dimension(span, sorted.extent[d], sorted.stride[d]);
    }
  }
  return span;
}

bool Span::contains(const char* first, Index bytes) const {
  if (first < begin || first + bytes > end) return false;
  Index offset = first - begin;
  for (int d = rank - 1; d >= 0; --d) {
    if (offset / stride[d] >= extent[d]) return false;
    offset %= stride[d];
  }
  return offset + bytes <= run;
}

bool Span::contains(const Span& other) const {
  if (other.begin < begin || other.end > end) return false;
  if (dense() || same(*this, other)) return true;
  return !other.any_run([&](char* first, Index bytes) { return !contains(first, bytes); });
}

bool Span::overlaps(const Span& other) const {
  if (empty() || other.empty() || end <= other.begin || other.end <= begin) return false;
  // Two runs meet only if one of them holds the other's first byte.
  return any_run([&](char* first, Index) { return other.contains(first, 1); }) ||
         other.any_run([&](char* first, Index) { return contains(first, 1); });
}

}  // namespace fortlift
