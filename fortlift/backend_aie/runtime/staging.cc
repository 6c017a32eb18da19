#include "staging.h"

#include "elements.h"

namespace fortlift::aie {
namespace {

// One dimension of the walk through a window: which iterations, and where in the window they lie.
struct Walk {
  int axis = most_loop_axes - 1;  // which no loop uses
  Index first = 0, count = 1;
  Index place = 0, step = 0;  // in words
};

// Three walks, outermost first. A kernel leaves its results dense, while its operands keep their full pitch.
std::array<Walk, 3> walks(const Routes& routes, const StagedWindow& staged) {
  const Window& window = *staged.route->window;
  std::array<Walk, 3> walks;
  Index pitch = routes.call.variable(window.access).words;
  for (int k = static_cast<int>(window.spans.size()) - 1, level = 2; k >= 0; --k, --level) {
    const Span& span = nth(window.spans, k);
    const Index used = staged.tile.size[span.dimension];
    const Index held = staged.route->is_store ? used : nth(routes.graph.dimensions, span.dimension).tile + span.halo;
    walks[level] = {routes.axis(span), staged.tile.origin[span.dimension] + span.first, used + span.halo,
                    span.mirrored ? (held - 1) * pitch : 0, span.mirrored ? -pitch : pitch};
    pitch *= staged.route->is_store ? used : span.size;
  }
  return walks;
}

// Calls `row` with the point and the word at which each row begins. Gives the number of elements.
template <typename Row>
Index for_each_row(const Routes& routes, const StagedWindow& staged, Row row) {
  const auto [outer, middle, inner] = walks(routes, staged);
  Coordinates at = routes.corner(staged.tile);
  for (Index k = 0; k < outer.count; ++k) {
    for (Index j = 0; j < middle.count; ++j) {
      at[outer.axis] = outer.first + k;
      at[middle.axis] = middle.first + j;
      at[inner.axis] = inner.first;
      row(at, inner, staged.offset + outer.place + k * outer.step + middle.place + j * middle.step + inner.place);
    }
  }
  return outer.count * middle.count * inner.count;
}

}  // namespace

Index gather(const Routes& routes, const StagedWindow& staged, std::int32_t* staging) {
  const Call& call = routes.call;
  const Access& access = staged.route->window->access;
  const Variable variable = call.variable(access);
  const Range mapped = call.mapped(access);
  const Index elements = for_each_row(routes, staged, [&](Coordinates& at, const Walk& walk, Index word) {
    const Index stride = staged.route->lattice.stride[walk.axis];
    Address address = call.address(access, at);
    for (Index i = 0; i < walk.count; ++i, ++at[walk.axis], word += walk.step, address = index::add(address, stride)) {
      if (!access.linear) address = call.address(access, at);
      if (mapped.begin <= address && address <= mapped.end - variable.bytes) {
        to_core(variable, pointer_to(address), staging + word);
      } else {
        std::memset(staging + word, 0, 4 * variable.words);
      }
    }
  });
  return 4 * variable.words * elements;
}

Index scatter(const Routes& routes, const StagedWindow& staged, const std::int32_t* staging) {
  const Call& call = routes.call;
  const Window& window = *staged.route->window;
  const Access& access = window.access;
  const Variable variable = call.variable(access);
  const bool is_plain = access.linear && staged.route->lattice.in_bounds && !access.guard_varies;
  Index written = 0;
  for_each_row(routes, staged, [&](Coordinates& at, const Walk& walk, Index word) {
    const Address first = is_plain ? call.address(access, at) : 0;
    for (Index i = 0; i < walk.count; ++i, ++at[walk.axis], word += walk.step) {
      char* element = is_plain                   ? pointer_to(first + i * staged.route->lattice.stride[walk.axis])
                      : call.happens(access, at) ? call.element(access, at)
                                                 : nullptr;
      if (element && window.combiner != Combiner::none) {
        combine(variable, window.combiner, staging + word, element);
      } else if (element) {
        from_core(variable, staging + word, element);
        ++written;
      }
    }
  });
  // Taking a scalar result is no more staging than passing a scalar operand is.
  return call.variables()[access.variable].rank > 0 ? 4 * variable.words * written : 0;
}

}  // namespace fortlift::aie
