#include "route.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "transfer.h"

namespace fortlift::aie {
namespace {

constexpr int sparsest_copy = 16;  // bytes that are copied for each that is read
constexpr Index burst_bytes = 256;

}  // namespace

Routes::Routes(const Call& call, const Graph& graph) : call(call), graph(graph) {
  for (const Dimension& dimension : graph.dimensions) axes_.push_back(dimension.axis);
  add(graph.in, false);
  add(graph.out, true);
  std::map<int, std::vector<Route*>> elsewhere;  // the reads that DMA could make, if it reached their variable
  for (const Window* window : windows_) {
    Route& route = routes_.at(window);
    if (!route.is_store && !graph.design->panels.rows && suits_dma(route) && !arena::holding(route.memory)) {
      elsewhere[window->access.variable].push_back(&route);
    }
  }
  for (const auto& [variable, reads] : elsewhere) copy_if_read_again(reads);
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
        const Lattice lattice = access.linear ? call.lattice(access, axes_) : Lattice{};
        routes_[&window] = {&window, is_store, happens, lattice, call.mapped(access)};
        windows_.push_back(&window);
      }
    }
  }
}

bool Routes::suits_dma(const Route& route) const {
  const Window& window = *route.window;
  if (!window.access.linear || call.variable(window.access).bytes != window.element_bytes) return false;
  // DMA writes every element that it is given, so each must be wanted.
  const bool is_plain = window.combiner == Combiner::none && !window.access.guard_varies && route.lattice.in_bounds;
  if (route.is_store && !(is_plain && route.happens)) return false;
  if (!has_whole_words(route)) return false;
  for (const Span& span : window.spans) {
    const Index stride = route.lattice.stride[axis(span)] * (span.mirrored ? -1 : 1);
    const bool is_walked = call.extent(axis(span)) + span.halo > 1;
    const bool is_too_long = &span == &innermost(window) && stride > longest_stride * word_bytes;
    if (is_walked && (stride <= 0 || is_too_long)) return false;
  }
  return true;
}

// Each element must begin on a word. For narrow ones each row must, and its elements must be adjacent.
bool Routes::has_whole_words(const Route& route) const {
  const Window& window = *route.window;
  Address origin = route.lattice.origin;
  Coordinates steps = route.lattice.stride;
  if (is_narrow(window)) {
    const Span& row = innermost(window);
    if (steps[axis(row)] != window.element_bytes || row.mirrored) return false;
    origin = index::add<Index>(origin, row.first * window.element_bytes);
    const Index tile = nth(graph.dimensions, row.dimension).tile;
    steps[axis(row)] *= call.extent(axis(row)) > tile ? tile : 0;
  }
  const auto keeps_to_words = [&](int axis) { return steps[axis] % word_bytes == 0; };
  return origin % word_bytes == 0 && std::all_of(axes_.begin(), axes_.end(), keeps_to_words);
}

// A row of narrow results may end within a word, whose other bytes DMA would overwrite. That is harmless only where
// they are the padding after a device copy.
bool Routes::is_direct(const Route& route, const Tile& tile) const {
  const Window& window = *route.window;
  if (!route.is_direct() || !route.is_store || !is_narrow(window)) return route.is_direct();
  const Index row_bytes = tile.size[innermost(window).dimension] * window.element_bytes;
  if (row_bytes % word_bytes == 0) return true;
  const Argument& array = call.variables()[window.access.variable];
  const auto has_one = [&](const Span& span) { return tile.size[span.dimension] == 1; };
  const bool is_one_row = std::all_of(window.spans.begin(), &innermost(window), has_one);
  return is_one_row && array.is_padded && address(route, tile) + row_bytes == address_of(array.end);
}

double Routes::staged_share(const Route& route) const {
  if (!route.is_direct()) return 1;
  if (!route.is_store || !is_narrow(*route.window)) return 0;
  const Span& row = innermost(*route.window);
  const Index extent = call.extent(axis(row));
  return extent * route.window->element_bytes % word_bytes ? std::min(1.0, double(row.size) / extent) : 0;
}

Address Routes::address(const Route& route, const Tile& tile) const {
  Address address = route.lattice.origin;
  for (size_t d = 0; d < axes_.size(); ++d) {
    address = index::add(address, index::mul(tile.origin[d], route.lattice.stride[axes_[d]]));
  }
  return address;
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

// Staging would copy an element for each window and halo that has it. One copy in device memory serves them all.
void Routes::copy_if_read_again(const std::vector<Route*>& reads) {
  const Window& first = *reads[0]->window;
  const auto has_halo = [](const Span& span) { return span.halo > 0; };
  if (reads.size() == 1 && std::none_of(first.spans.begin(), first.spans.end(), has_halo)) return;
  Range hull{reads[0]->memory.end, reads[0]->memory.begin};
  for (const Route* route : reads) {
    const Range range = reach(*route);
    if (!range.empty()) hull = {std::min(hull.begin, range.begin), std::max(hull.end, range.end)};
  }
  double read = double(first.element_bytes) * reads.size();
  for (const int axis : axes_) read *= call.extent(axis);
  const Index bytes = hull.end - hull.begin;
  char* memory = hull.empty() || bytes > sparsest_copy * read ? nullptr : arena::allocate(bytes + burst_bytes);
  if (!memory) return;
  copies_.emplace_back(memory, arena::release);

  const Address begin = address_of(memory) + hull.begin % burst_bytes, moved = begin - hull.begin;
  touch(pointer_to(hull.begin), bytes, Touch::reads);
  arena::before_cpu({begin, begin + bytes}, Touch::writes);
  std::memcpy(pointer_to(begin), pointer_to(hull.begin), bytes);
  record_host_work(HostWork::copy, bytes);
  for (Route* route : reads) {
    Lattice& lattice = route->lattice;
    lattice.origin += moved;
    lattice.bytes = {lattice.bytes.begin + moved, lattice.bytes.end + moved};
    route->memory = {begin, begin + bytes};
  }
}

int Routes::buffer_holding(const Route& route) {
  arena::Chunk* chunk = arena::holding(route.memory);
  auto found = std::find(chunks.begin(), chunks.end(), chunk);
  if (found == chunks.end()) {
    if (!chunk || chunks.size() + 1 == chip::launch_buffers) return staging_buffer;
    found = chunks.insert(found, chunk);
  }
  return 1 + static_cast<int>(found - chunks.begin());
}

Index Routes::bytes(const Window& window) const {
  Index bytes = window.element_bytes;
  for (const Span& span : window.spans) bytes *= span.size;
  return bytes;
}

Coordinates Routes::corner(const Tile& tile) const {
  Coordinates at{};
  for (size_t d = 0; d < axes_.size(); ++d) at[axes_[d]] = tile.origin[d];
  return at;
}

// The bytes that DMA may touch, with the halo.
Range Routes::reach(const Route& route) const {
  Range range = route.lattice.bytes;
  for (const Span& span : route.window->spans) {
    for (const Index steps : {span.first, span.first + span.halo}) {
      const Index bytes = steps * route.lattice.stride[axis(span)];
      (bytes < 0 ? range.begin : range.end) += bytes;
    }
  }
  return range & route.memory;
}

void Routes::before_launch() const {
  for (const Window* window : windows_) {
    const Route& route = routes_.at(window);
    const Range range = route.is_direct() ? reach(route) : Range{};
    if (!range.empty()) arena::before_launch(*chunks[route.buffer - 1], range);
  }
}

void Routes::after_launch() const {
  for (const Window* window : windows_) {
    const Route& route = routes_.at(window);
    const Range range = route.is_direct() ? reach(route) : Range{};
    if (route.is_store && !range.empty()) arena::note_results(*chunks[route.buffer - 1], range);
  }
}

}  // namespace fortlift::aie
