#include "staging.h"

#include "elements.h"
#include "transfer.h"

namespace fortlift::aie {
namespace {

// One dimension of the walk through a window: which iterations, and where in the window they lie.
struct Walk {
  int axis = most_loop_axes - 1;  // which no loop uses
  Index first = 0, count = 1;
  Index place = 0, step = 0;  // in bytes
};

// Three walks, outermost first. A kernel leaves its results dense, with each row on a word, while its operands
// keep their full pitch.
std::array<Walk, 3> walks(const Routes& routes, const StagedWindow& staged) {
  const Window& window = *staged.route->window;
  std::array<Walk, 3> walks;
  Index pitch = window.element_bytes;
  for (int k = static_cast<int>(window.spans.size()) - 1, level = 2; k >= 0; --k, --level) {
    const Span& span = nth(window.spans, k);
    const Index used = staged.tile.size[span.dimension];
    const Index held = staged.route->is_store ? used : nth(routes.graph.dimensions, span.dimension).tile + span.halo;
    walks[level] = {routes.axis(span), staged.tile.origin[span.dimension] + span.first, used + span.halo,
                    span.mirrored ? (held - 1) * pitch : 0, span.mirrored ? -pitch : pitch};
    pitch = word_bytes * words_for(pitch * (staged.route->is_store ? used : span.size));
  }
  return walks;
}

// Calls `row` with the point and the place at which each row begins. Gives the number of elements.
template <typename Row>
Index for_each_row(const Routes& routes, const StagedWindow& staged, Row row) {
  const auto [outer, middle, inner] = walks(routes, staged);
  Coordinates at = routes.corner(staged.tile);
  for (Index k = 0; k < outer.count; ++k) {
    for (Index j = 0; j < middle.count; ++j) {
      at[outer.axis] = outer.first + k;
      at[middle.axis] = middle.first + j;
      at[inner.axis] = inner.first;
      const Index place = outer.place + k * outer.step + middle.place + j * middle.step + inner.place;
      row(at, inner, word_bytes * staged.offset + place);
    }
  }
  return outer.count * middle.count * inner.count;
}

}  // namespace

Index gather(const Routes& routes, const StagedWindow& staged, char* staging) {
  const Call& call = routes.call;
  const Access& access = staged.route->window->access;
  const Variable variable = call.variable(access);
  const int bytes = staged.route->window->element_bytes;
  const Range mapped = call.mapped(access);
  touch(call.variables()[access.variable], Touch::reads);
  const Index elements = for_each_row(routes, staged, [&](Coordinates& at, const Walk& walk, Index place) {
    const Index stride = staged.route->lattice.stride[walk.axis];
    Address address = call.address(access, at);
    for (Index i = 0; i < walk.count; ++i, ++at[walk.axis], place += walk.step, address = index::add(address, stride)) {
      if (!access.linear) address = call.address(access, at);
      if (mapped.begin <= address && address <= mapped.end - variable.bytes) {
        convert(variable.kind, pointer_to(address), variable.bytes, staging + place, bytes);
      } else {
        std::memset(staging + place, 0, bytes);
      }
    }
  });
  return bytes * elements;
}

Index scatter(const Routes& routes, const StagedWindow& staged, const char* staging) {
  const Call& call = routes.call;
  const Window& window = *staged.route->window;
  const Access& access = window.access;
  const Variable variable = call.variable(access);
  const int bytes = window.element_bytes;
  const bool is_plain = access.linear && staged.route->lattice.in_bounds && !access.guard_varies;
  touch(call.variables()[access.variable], Touch::writes);
  Index written = 0;
  for_each_row(routes, staged, [&](Coordinates& at, const Walk& walk, Index place) {
    const Address first = is_plain ? call.address(access, at) : 0;
    for (Index i = 0; i < walk.count; ++i, ++at[walk.axis], place += walk.step) {
      char* element = is_plain                   ? pointer_to(first + i * staged.route->lattice.stride[walk.axis])
                      : call.happens(access, at) ? call.element(access, at)
                                                 : nullptr;
      if (element && window.combiner != Combiner::none) {
        combine(variable, window.combiner, staging + place, element);
      } else if (element) {
        convert(variable.kind, staging + place, bytes, element, variable.bytes);
        ++written;
      }
    }
  });
  // Taking a scalar result is no more staging than passing a scalar operand is.
  return call.variables()[access.variable].rank > 0 ? bytes * written : 0;
}

}  // namespace fortlift::aie
