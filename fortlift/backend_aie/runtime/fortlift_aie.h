// The tables with which generated host code describes a loop, and the call that runs them on the AIE array.
#pragma once

#include <initializer_list>

#include "fortlift_index.h"
#include "fortlift_loop.h"

namespace fortlift::aie {

template <typename T>
using List = std::initializer_list<T>;

using Variables = const Argument*;  // the loop's arguments, and then its temporaries
using Point = const Index*;         // an iteration, counted from 0, of each axis of the loop

constexpr int most_loop_axes = 64;

enum class Kind { integer, real, logical };

struct Variable {
  const char* name;
  Kind kind;
  int bytes;        // of an element in main memory
  int words;        // and on a core
  List<int> shape;  // the axes of a temporary
};

struct Axis {
  const char* name;
  Index (*trips)(Variables, Point);
  List<int> varies_along;  // the extent is the most trips at any point of these axes
  Index most;              // if not 0, a greater extent keeps the loop on the CPU
};

struct Access {
  int variable;
  void (*subscripts)(Variables, Point, Index*);  // null for a scalar, or for "any element"
  bool linear;                                   // in the point
  bool (*guard)(Variables, Point);               // null for "always"
  bool guard_varies;
};

// An access as the loop's text makes it.
struct Footprint {
  Access access;
  List<int> axes;
  bool writes, certain;
  int order;  // in the text; -1 if the device does not keep it
};

// Two footprints that may meet only where all these axes agree.
struct Doubt {
  int write, other;
  List<int> axes;
};

// A dimension of a window: the tile's iterations from `first` on, and `halo` more.
struct Span {
  int dimension;  // of the graph
  int size, first, halo;
  bool mirrored;
};

enum class Combiner { none, add, mul, min, max, bit_and, bit_or, bit_xor };

struct Window {
  Access access;
  List<Span> spans;  // outermost first
  int order;         // of a store among its graph's
  Combiner combiner;
};

using Packet = List<Window>;

struct Traffic {
  List<Packet> per_step, per_tile, per_launch;
};

// A shim channel in each direction, and the pipelines behind it.
struct Feed {
  int shim, channel, pipelines;
};

struct Core {
  int column, row;
  int parameters;  // their address in the core's memory
};

struct Design {
  const unsigned char* xclbin;
  const unsigned* xclbin_size;
  int columns, stages;
  int in_words, out_words;  // of a packet
  List<Feed> feeds;
  List<Core> cores;  // by feed, then pipeline, then stage
};

struct Dimension {
  int axis, tile;
};

// An element that travels once for each launch, or else a number that the host works out.
struct Scalar {
  Access access;
  Index (*value)(Variables, Point);
};

struct Graph {
  const Design* design;
  int kernel;
  List<Dimension> dimensions;  // the parallel ones from the lanes outward, and then the serial ones likewise
  int parallel;
  List<Scalar> scalars;
  Traffic in, out;
  Index step_cycles;  // the planner's estimate, which bounds the length of a launch
};

struct Loop {
  List<Variable> variables;
  int arguments;
  List<Axis> axes;
  List<Footprint> footprints;
  List<Doubt> doubts;
  List<Graph> graphs;
};

// As fortlift::DeviceLoop.
const char* run(const Loop& loop, const Argument* arguments, Usage* usage);

}  // namespace fortlift::aie
