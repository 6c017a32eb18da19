#include "route.h"

#include <algorithm>

#include "npu.h"
#include "transfer.h"

namespace fortlift::aie {

Routes::Routes(const Call& call, const Graph& graph) : call(call), graph(graph) {
  for (const Dimension& dimension : graph.dimensions) axes_.push_back(dimension.axis);
  add(graph.in, false);
  add(graph.out, true);
  for (const Window* window : windows_) {
    Route& route = routes_.at(window);
    if (suits_dma(route) && !may_be_overwritten(route)) route.buffer = buffer_holding(route);
  }
}

void Routes::add(const Traffic& traffic, bool is_store) {
  for (const List<Packet>& packets : {traffic.per_step, traffic.per_tile, traffic.per_launch}) {
    for (const Packet& packet : packets) {
      for (const Window& window : packet) {
        const Access& access = window.access;
        const bool happens = access.guard_varies || call.happens(access, {});
        routes_[&window] = {&window, is_store, happens, access.linear ? call.lattice(access, axes_) : Lattice{}};
        windows_.push_back(&window);
      }
    }
  }
}

bool Routes::suits_dma(const Route& route) const {
  const Window& window = *route.window;
  const Variable& variable = call.variable(window.access);
  if (!window.access.linear || variable.bytes != 4 * variable.words || route.lattice.origin % 4) return false;
  // DMA writes every element that it is given, so each must be wanted.
  const bool is_plain = window.combiner == Combiner::none && !window.access.guard_varies && route.lattice.in_bounds;
  if (route.is_store && !(is_plain && route.happens)) return false;
  for (int axis : axes_) {
    if (route.lattice.stride[axis] % 4) return false;
  }
  for (const Span& span : window.spans) {
    const Index stride = route.lattice.stride[axis(span)] / (span.mirrored ? -4 : 4);
    const bool is_innermost = &span == window.spans.end() - 1;
    const bool is_walked = call.extent(axis(span)) + span.halo > 1;
    if (is_walked && (stride <= 0 || (is_innermost && stride > longest_stride))) return false;
  }
  return true;
}

// Packets keep no order between stores. Where two may meet, the host applies both, in the order of the text.
bool Routes::may_be_overwritten(const Route& route) const {
  const Access& access = route.window->access;
  const int bytes = call.variable(access).bytes, rank = call.variables()[access.variable].rank;
  return route.is_store && std::any_of(windows_.begin(), windows_.end(), [&](const Window* window) {
           const Route& other = routes_.at(window);
           if (&other == &route || !other.is_store || !other.happens || window->access.variable != access.variable)
             return false;
           return !window->access.linear || !apart(route.lattice, bytes, other.lattice, bytes, rank);
         });
}

int Routes::buffer_holding(const Route& route) {
  arena::Chunk* chunk = arena::holding(call.mapped(route.window->access));
  auto found = std::find(chunks.begin(), chunks.end(), chunk);
  if (found == chunks.end()) {
    if (!chunk || chunks.size() + 1 == npu::most_buffers) return staging_buffer;
    found = chunks.insert(found, chunk);
  }
  return 1 + static_cast<int>(found - chunks.begin());
}

int Routes::words(const Window& window) const {
  int words = call.variable(window.access).words;
  for (const Span& span : window.spans) words *= span.size;
  return words;
}

Coordinates Routes::corner(const Tile& tile) const {
  Coordinates at{};
  for (size_t d = 0; d < axes_.size(); ++d) at[axes_[d]] = tile.origin[d];
  return at;
}

void Routes::sync(xclBOSyncDirection direction) const {
  std::vector<std::tuple<Address, Address, arena::Chunk*>> ranges;
  for (const Window* window : windows_) {
    const Route& route = routes_.at(window);
    if (!route.is_direct() || (direction == XCL_BO_SYNC_BO_FROM_DEVICE && !route.is_store)) continue;
    Range range = route.lattice.bytes;
    for (const Span& span : window->spans) {
      for (const Index reach : {span.first, span.first + span.halo}) {
        const Index bytes = reach * route.lattice.stride[axis(span)];
        (bytes < 0 ? range.begin : range.end) += bytes;
      }
    }
    range = range & call.mapped(window->access);
    if (!range.empty()) ranges.emplace_back(range.begin, range.end, chunks[route.buffer - 1]);
  }
  std::sort(ranges.begin(), ranges.end());
  Address done = 0;
  for (auto [begin, end, chunk] : ranges) {
    begin = std::max(begin, done);
    if (begin < end) npu::sync(chunk->buffer, direction, end - begin, begin - chunk->range.begin);
    done = std::max(done, end);
  }
}

}  // namespace fortlift::aie
