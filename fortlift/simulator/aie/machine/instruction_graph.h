// The instructions that a core would run for one basic block, and what each must wait for.
#pragma once

#include <aie_api/operation_log.hpp>
#include <functional>
#include <vector>

namespace fortlift::simulator::timing {

// A bundle has one of each. `load` is either of the two load slots, and only the first reaches an accumulator.
enum class Slot { vector, move, store, scalar, first_load, second_load, load, none };

// A value that is loaded, or comes from another block, goes to whichever file its first reader wants.
enum class File { vector, accumulator, scalar, undecided };

struct Dependence {
  int node;
  int early = 0;  // cycles before that node's latency is over, thanks to a bypass or a late read
};

// What the compiler can know about an address.
struct Place {
  enum class Memory { none, buffer, own } memory = Memory::none;  // its own is the stack and constant tables
  const void* buffer = nullptr;
  uint32_t parameter = 0;  // the `__restrict` one that it is based on, or 0
  uint32_t address = 0, bytes = 0;
};

struct Node {
  Slot slot = Slot::none;
  File file = File::vector;
  int latency = 0;
  int issues = 1;     // cycles of its slot
  int registers = 1;  // of 512 bits, that its result fills
  std::vector<Dependence> inputs = {};
  std::vector<int> follows = {};  // accesses that may touch the same bytes
  Place place = {};
  bool is_outside = false;    // made by another block
  bool is_saved = false;      // and on the stack, since a call came between
  bool is_invariant = false;  // in a loop, and so moved out of it
  bool is_absorbed = false;   // by a store that narrows; it remains only if something else reads it
  bool is_narrowing = false;
  bool is_joined = false;  // to another half, so that its register is spoken for
  bool is_tested = false;  // by the branch that ends the block
  int carried_from = -1;   // the node that made it in the iteration before

  bool loads() const { return place.memory != Place::Memory::none && slot != Slot::store; }
  bool stores() const { return place.memory != Place::Memory::none && slot == Slot::store; }
};

struct Graph {
  std::vector<Node> nodes;  // each after its inputs
  bool sets_modes = false;
  bool multiplies_matrices = false;
};

// Some of the log's entries.
struct Passage {
  aie_sim::Origin first, end;
  aie_sim::Origin last_call;  // values from before it are on the stack
  bool repeats;               // whether as many entries before them are the same loop's previous iteration
};

using Locator = std::function<Place(uint32_t address, uint32_t bytes, uint32_t promise)>;

Graph expand(const Passage& passage, const Locator& locate);

// Whether the compiler must keep two accesses in order. It can compare offsets only within one iteration.
inline bool may_overlap(const Place& a, const Place& b, bool in_one_iteration) {
  if (a.memory != b.memory || a.parameter != b.parameter) return false;
  if (a.memory == Place::Memory::buffer && (!in_one_iteration || a.buffer != b.buffer)) return true;
  return a.address - b.address < b.bytes || b.address - a.address < a.bytes;
}

}  // namespace fortlift::simulator::timing
