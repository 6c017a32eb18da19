// The tables with which generated host code describes a loop, and the call that runs them on the AIE array.
#pragma once

#include "fortlift_chip.h"
#include "fortlift_nest.h"

// The simulator's build defines NAME_xclbin, its size and NAME_configuration. For the NPU, AMD's tools write them.
#ifdef FORTLIFT_SIMULATOR
#define FORTLIFT_RUNTIME for_simulator
#define FORTLIFT_XCLBIN(name)                     \
  extern "C" const unsigned char name##_xclbin[]; \
  extern "C" const unsigned name##_xclbin_size
#define FORTLIFT_CONFIGURATION(name) extern "C" const std::uint32_t name##_configuration[]
#else
#define FORTLIFT_RUNTIME for_xrt
#define FORTLIFT_XCLBIN(name)                                                           \
  asm(".pushsection .rodata\n" #name "_xclbin: .incbin \"" #name                        \
      ".xclbin\"\n"                                                                     \
      "1: .balign 4\n" #name "_xclbin_size: .long 1b - " #name "_xclbin\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char name##_xclbin[]; \
  extern "C" __attribute__((visibility("hidden"))) const unsigned name##_xclbin_size
#define FORTLIFT_CONFIGURATION(name)                                                                       \
  asm(".pushsection .rodata\n.balign 4\n" #name "_configuration: .incbin \"" #name ".cfg\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const std::uint32_t name##_configuration[]
#endif

namespace fortlift::aie {

// A dimension of a window: the tile's iterations from `first` on, and `halo` more.
struct Span {
  int dimension;  // of the graph
  int size, first, halo;
  bool mirrored;
};

struct Window {
  Access access;
  int element_bytes;  // in a packet
  List<Span> spans;   // outermost first
  int order;          // of a store among its graph's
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

// A design for matrix products has these, and a feed for each column. Any other has no rows.
struct Panels {
  int rows;
  bool bf16;
};

struct Design {
  const unsigned char* xclbin;
  const unsigned* xclbin_size;
  int columns, stages;
  int in_bytes, out_bytes;  // of a packet
  List<Feed> feeds;
  List<Core> cores;                    // by feed, then pipeline, then stage
  int chain_bytes;                     // of each core's scratch, in a design for chains
  const std::uint32_t* configuration;  // of such a design: an instruction stream that would load all of it
  Panels panels;
};

struct Dimension {
  int axis, tile;
};

// In each step, the schedule copies the packets of the step that is `ahead` of it.
struct Copy {
  bool to_device;
  int ahead;
  bool blocks;  // or else it is awaited only when its descriptor is needed
};

struct Schedule {
  bool cyclic;  // feeds take small blocks of tiles in turn, rather than one large block each
  bool forked;  // feeds run at once
  List<Copy> copies;

  bool overlaps() const {
    for (const Copy& copy : copies) {
      if (copy.blocks) return false;
    }
    return true;
  }
};

// The most cycles that a core computes for, whatever the data.
struct Slowest {
  Index step, tile;
};

struct Graph {
  const Design* design;
  int kernel;
  List<Dimension> dimensions;  // the parallel ones from the lanes outward, and then the serial ones likewise
  int parallel;
  List<Scalar> scalars;
  Traffic in, out;
  Schedule schedule;
  Slowest slowest;
  double point_seconds;  // an estimate for each iteration of a large run
};

struct Reduction {
  Access access;
  Combiner combiner;
};

struct RowCycles {
  int vector, block, row;    // estimates for each vector of a row, each block of those, and the row besides
  int slowest, slowest_row;  // the most that those take
  int alone;                 // an estimate for a vector on every core, if the loop runs on its own design
};

struct Company {
  bool has_all;     // it has several loops, and all are in designs for chains
  bool keeps_data;  // on the device, from one region to the next
  bool is_crowded;  // one of its loops is much slower for sharing its own design
};

// A loop as a part of chains. Its kernel computes one row, and has the reads, writes and reductions as operands.
struct Link {
  const Design* design;  // null if it cannot be in a chain
  Company program;
  int kernel;  // -1 if each write is just a copy of the read with its number
  void (*on_cpu)(const std::uint16_t* command, std::int32_t* scratch);  // the same kernel
  List<int> axes;
  List<Access> reads, writes;
  List<Reduction> reductions;
  List<Scalar> scalars;
  List<int> counted;  // the axes whose iteration it computes with
  int lanes, block;   // the elements in a pass of its loop, and those that its parts go through in turn
  RowCycles cycles;
};

struct Loop {
  Nest nest;
  List<Graph> graphs;
  Link link;
};

// This is a DeviceLoop. Its symbol names the runtime, so an object built for one does not link with the other.
inline namespace FORTLIFT_RUNTIME {
const char* run(const Loop& loop, const Argument* arguments, Usage* usage);
}

}  // namespace fortlift::aie
