// The tables with which generated host code describes a loop nest, whatever the device.
#pragma once

#include <initializer_list>

#include "fortlift_index.h"
#include "fortlift_loop.h"

namespace fortlift {

template <typename T>
using List = std::initializer_list<T>;

using Variables = const Argument*;  // the loop's arguments, and then its temporaries
using Point = const Index*;         // an iteration, counted from 0, of each axis of the loop

enum class Kind { integer, real, logical };

struct Variable {
  const char* name;
  Kind kind;
  int bytes;        // of an element in main memory
  int core_bytes;   // and as a kernel computes with it
  List<int> shape;  // the axes of a temporary
};

struct Axis {
  const char* name;
  Index (*trips)(Variables, Point);
  List<int> varies_along;           // the extent is the most trips at any point of these axes
  Index most;                       // if not 0, a greater extent keeps the loop on the CPU
  Index (*room)(Variables, Point);  // if not null, so does one greater than this, at any of those points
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

enum class Combiner { none, add, mul, min, max, bit_and, bit_or, bit_xor };

// An element that travels once for each launch, or else one word of a number that the host works out.
struct Scalar {
  Access access;
  Index (*value)(Variables, Point);
};

// What the assumed CPU would do at each point of these axes.
struct CpuWork {
  List<int> axes;
  double cycles;  // of one core
  int bytes;
};

struct Assumption {
  bool (*holds)(Variables, Point);
  const char* objection;
};

// The graphs from `first` to before `end` run for each point of the axes, or else while any point is unfinished.
struct Rounds {
  int first, end;
  List<int> axes;
  List<int> counters;  // for each axis, the variable that tells the graphs its iteration
  bool (*unfinished)(Variables, Point);
};

struct Nest {
  List<Variable> variables;
  int arguments;
  List<Axis> axes;
  List<Footprint> footprints;
  List<Doubt> doubts;
  List<CpuWork> cpu_work;
  List<Assumption> assumptions;
  List<Rounds> rounds;
};

}  // namespace fortlift
