// The tables with which generated host code describes a loop's programs for Coral.
#pragma once

#include "coral_sim.h"
#include "fortlift_nest.h"

namespace fortlift::coral {

// A window covers a launch's iterations of the axis, moved by `first`, and `halo` more.
struct Span {
  int axis;
  Index first, halo;
};

enum class Role {
  operand,
  result,
  total,  // of a reduction: goes to the core with the variable's value, and comes back with the new one
  share,  // of a reduction whose elements may repeat: starts as the identity, and is folded into the variable
  state,  // the carried values, which stay in the core's memory from one launch to the next
};

// What a launch needs of one array, packed so that each row starts on a row of memory.
struct Window {
  Role role;
  Access access;
  List<Span> spans;   // innermost first
  int element_bytes;  // on the core
  bool at_the_end;    // it is written only after the last serial iteration
  Combiner combiner;
  std::uint64_t identity;  // its bits
};

// The program's `request` holds the scalars; then an `fl_flags`; an `fl_range` for each axis; and the address and outer
// pitches of each window.
struct Graph {
  const char* elf;
  const char* elf_end;
  List<int> parallel, serial;
  List<Scalar> scalars;
  List<Window> windows;
};

struct Loop {
  coral_sim_config device;
  Nest nest;
  List<Graph> graphs;
};

// A DeviceLoop, given its tables.
const char* run(const Loop& loop, const Argument* arguments, Usage* usage);

}  // namespace fortlift::coral

// Puts a file's bytes between NAME_elf and NAME_elf_end.
#define FORTLIFT_EMBED(name)                                                                             \
  asm(".pushsection .rodata\n" #name "_elf: .incbin \"" #name ".elf\"\n" #name "_elf_end: .popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name##_elf[], name##_elf_end[]
