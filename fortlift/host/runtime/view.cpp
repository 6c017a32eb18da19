#include "view.h"

#include <utility>

#include "descriptor.h"

namespace fortlift {
namespace {

thread_local std::vector<Argument> offered_views;
thread_local std::vector<Descriptor*> open_views;

void open_view(Descriptor* to, Index number, int type, Index bytes, int rank) {
  static char nothing;  // so that an empty or missing array is still allocated
  const Argument& array = offered_views[number];
  to->base = array.base ? array.base : &nothing;
  to->offset = to->version = to->attribute = 0;
  to->element_bytes = to->span = bytes;
  to->rank = rank;
  to->type = type;
  Index packed = 1;
  for (int d = 0; d < rank; ++d) {
    const Index stride = array.base && array.extent[d] > 1 ? array.stride[d] / bytes : packed;
    to->dimensions[d] = {stride, array.lower[d], array.lower[d] + array.extent[d] - 1};
    to->offset -= stride * array.lower[d];
    packed *= array.extent[d];
  }
  open_views.push_back(to);
}

}  // namespace

Argument view_of(const Item& item, char* base) {
  Argument view = item.array;
  view.base = base ? base - item.part_offset : nullptr;
  return view;
}

void offer_views(std::vector<Argument> views) { offered_views = std::move(views); }

void end_views() {
  for (Descriptor* descriptor : std::exchange(open_views, {})) descriptor->base = nullptr;
}

// Fortran wants a procedure for each type, attribute and rank. None can be BIND(C), so each has both usual spellings.
#define FORTLIFT_VIEW(name, type, bytes, rank)                                                          \
  void name##rank(void* to, Index number) { open_view(static_cast<Descriptor*>(to), number, type, bytes, rank); } \
  void name##rank##_(void*, Index) __attribute__((alias(#name #rank)));
#define FORTLIFT_RANKS(...)                                                                  \
  FORTLIFT_VIEW(__VA_ARGS__, 1) FORTLIFT_VIEW(__VA_ARGS__, 2) FORTLIFT_VIEW(__VA_ARGS__, 3) \
  FORTLIFT_VIEW(__VA_ARGS__, 4) FORTLIFT_VIEW(__VA_ARGS__, 5) FORTLIFT_VIEW(__VA_ARGS__, 6) \
  FORTLIFT_VIEW(__VA_ARGS__, 7)
#define FORTLIFT_VIEWS(name, type, bytes) \
  FORTLIFT_RANKS(fortlift_allocatable_##name##_, type, bytes) FORTLIFT_RANKS(fortlift_pointer_##name##_, type, bytes)

extern "C" {

// With gfortran's number for each type, and the bytes of an element.
FORTLIFT_VIEWS(integer4, 1, 4)
FORTLIFT_VIEWS(integer8, 1, 8)
FORTLIFT_VIEWS(logical4, 2, 4)
FORTLIFT_VIEWS(logical8, 2, 8)
FORTLIFT_VIEWS(real4, 3, 4)
FORTLIFT_VIEWS(real8, 3, 8)
FORTLIFT_VIEWS(complex4, 4, 8)
FORTLIFT_VIEWS(complex8, 4, 16)

void fortlift_end_views() { end_views(); }

}  // extern "C"
}  // namespace fortlift
