// How each window of a graph travels in this run: straight from the device copy, or staged by the host.
#pragma once

#include <memory>
#include <unordered_map>

#include "arena.h"
#include "launch/call.h"
#include "fortlift_aie.h"

namespace fortlift::aie {

// The iterations of one step, by the dimensions of the graph.
struct Tile {
  std::array<Index, chip::most_axes> origin{}, size{};
};

constexpr int staging_buffer = 0;

// The rows of a narrow window are runs of whole words.
inline bool is_narrow(const Window& window) { return window.element_bytes < chip::word_bytes; }
inline const Span& innermost(const Window& window) { return window.spans.end()[-1]; }

struct Route {
  const Window* window;
  bool is_store;
  bool happens = true;          // false for a store whose guard fails everywhere
  Lattice lattice;              // if the access is linear
  Range memory;                 // the variable's bytes
  int buffer = staging_buffer;  // of the launch

  bool is_direct() const { return buffer != staging_buffer; }
};

class Routes {
 public:
  Routes(const Call& call, const Graph& graph);

  const Call& call;
  const Graph& graph;
  std::vector<arena::Chunk*> chunks;  // buffers 1 and up

  const Route& operator[](const Window& window) const { return routes_.at(&window); }
  int axis(const Span& span) const { return nth(graph.dimensions, span.dimension).axis; }
  Index bytes(const Window& window) const;
  // Whether DMA can move this tile's part of a window.
  bool is_direct(const Route& route, const Tile& tile) const;
  // The share of the tiles for which the host stages a window.
  double staged_share(const Route& route) const;
  // The address of the element at a tile's origin.
  Address address(const Route& route, const Tile& tile) const;
  // The point at a tile's origin.
  Coordinates corner(const Tile& tile) const;
  // Makes the device's view of what it will touch equal to the host's, and afterwards notes what it wrote.
  void before_launch() const;
  void after_launch() const;

 private:
  void add(const Traffic& traffic, bool is_store);
  bool suits_dma(const Route& route) const;
  bool has_whole_words(const Route& route) const;
  bool may_be_overwritten(const Route& route) const;
  void copy_if_read_again(const std::vector<Route*>& reads);
  int buffer_holding(const Route& route);
  Range reach(const Route& route) const;

  std::vector<std::unique_ptr<char, decltype(&arena::release)>> copies_;
  std::vector<int> axes_;
  std::vector<const Window*> windows_;
  std::unordered_map<const Window*, Route> routes_;
};

}  // namespace fortlift::aie
