#include "schedule.h"

#include <algorithm>
#include <array>
#include <climits>
#include <set>

namespace fortlift::simulator::timing {
namespace {

constexpr std::array<int, 2> kRegisters{12, 18};  // of 512 bits, for vectors and for accumulators
constexpr int kMostPinnedAccumulators = 6;
constexpr int kReloadLatency = 7;
constexpr int kLongestInterval = 27;
constexpr int kMostStages = 3;

constexpr int kAvoidableWait = 1;  // fitted: here a value is made as early as can be, and Peano may make it later

// Fitted on AMD's matrix products.
constexpr int kLoadsPerConflict = 4, kMostConflicts = 2;
constexpr int kOverlappedLoads = 12;  // of 256 bits, which is half of the vector registers

int divided_up(int total, int parts) { return (total + parts - 1) / parts; }
bool has_registers(const Node& node) { return node.file != File::scalar; }
int file_of(const Node& node) { return node.file == File::accumulator; }

// Which cycles of each slot are taken.
class Bundles {
 public:
  int first_free(Slot slot, int cycle) const {
    while (!is_free(slot, cycle)) ++cycle;
    return cycle;
  }

  // Takes the latest cycles from `earliest` to `hoped` if there are any, and otherwise the first ones after.
  int take(Slot slot, int issues, int earliest, int hoped) {
    if (slot == Slot::none) return earliest;
    int last = earliest;
    for (int issue = 0; issue < issues; ++issue) {
      int cycle = std::max(earliest, hoped);
      while (cycle > earliest && !is_free(slot, cycle)) --cycle;
      cycle = first_free(slot, cycle);
      const Slot used = slot != Slot::load                  ? slot
                        : is_free(Slot::second_load, cycle) ? Slot::second_load
                                                            : Slot::first_load;
      std::vector<char>& cycles = taken_[int(used)];
      cycles.resize(std::max<size_t>(cycles.size(), cycle + 1));
      cycles[cycle] = true;
      last = std::max(last, cycle);
    }
    uses_[int(slot)] += issues;
    length_ = std::max(length_, last + 1);
    return last;
  }

  int uses(Slot slot) const { return uses_[int(slot)]; }
  int length() const { return length_; }

 private:
  bool is_free(Slot slot, int cycle) const {
    if (slot == Slot::load) return is_free(Slot::first_load, cycle) || is_free(Slot::second_load, cycle);
    return slot == Slot::none || size_t(cycle) >= taken_[int(slot)].size() || !taken_[int(slot)][cycle];
  }

  std::array<std::vector<char>, int(Slot::load)> taken_;
  std::array<int, int(Slot::none)> uses_{};
  int length_ = 0;
};

// Gives each instruction, in the order of the source, the first cycle at which it has its inputs, its slot and a
// register. Loads and constants wait until they are needed. With no register free, the value needed last is spilled.
class Schedule {
 public:
  struct Timing {
    std::vector<int> readers;
    int unread = 0;
    bool is_placed = false, is_in_register = false, is_pinned = false, is_wanted = false;
    int saved_at = -1;  // when the stack has a copy
    int issue = 0, ready = 0, first_read = INT_MAX, last_read = 0;
    int held_from = 0;
  };

  // How many registers of a file are in use, summed over the cycles.
  struct Occupation {
    int from_issue = 0, from_ready = 0, longest_wait = 0;
  };

  // So many vector registers hold a loop's invariants. The others are loaded in each iteration.
  Schedule(const Graph& graph, int most_pinned) : nodes_(graph.nodes), timings(nodes_.size()) {
    for (size_t n = 0; n < nodes_.size(); ++n) {
      if (nodes_[n].carried_from >= 0) ++timings[nodes_[n].carried_from].unread;
    }
    for (int n = nodes_.size(); n-- > 0;) {
      if (!runs(n)) continue;
      for (const Dependence& input : nodes_[n].inputs) {
        timings[input.node].readers.push_back(n);
        ++timings[input.node].unread;
      }
    }
    receive_values({most_pinned, kMostPinnedAccumulators});
    for (const bool waiting_too : {false, true}) {
      for (size_t n = 0; n < nodes_.size(); ++n) {
        if (runs(n) && !timings[n].is_placed && (waiting_too || !waits(n))) place(n, 0);
      }
    }
    for (int n : std::set<int>(resident_)) {
      timings[n].last_read = std::max(timings[n].last_read, timings[n].ready);
      release(n);
    }
  }

  bool runs(int n) const {
    const Node& node = nodes_[n];
    return !node.is_outside && !node.is_invariant && (!node.is_absorbed || timings[n].unread || timings[n].is_placed);
  }

 private:
  bool waits(int n) const {
    return nodes_[n].loads() || (nodes_[n].inputs.empty() && !nodes_[n].stores()) || only_spreads(n);
  }
  bool only_spreads(int n) const {
    const Node& node = nodes_[n];
    return node.slot == Slot::move && node.inputs.size() == 1 && nodes_[node.inputs[0].node].loads() &&
           !has_registers(nodes_[node.inputs[0].node]);
  }

  void receive_values(std::array<int, 2> pins) {
    std::vector<int> received;
    for (size_t n = 0; n < nodes_.size(); ++n) {
      if (!nodes_[n].is_outside && !nodes_[n].is_invariant) continue;
      timings[n].is_placed = true;
      if (!timings[n].readers.empty() && has_registers(nodes_[n])) received.push_back(n);
    }
    std::stable_sort(received.begin(), received.end(),
                     [&](int a, int b) { return timings[a].unread > timings[b].unread; });
    std::array<int, 2> left = kRegisters;
    for (const bool invariants : {false, true}) {
      for (int n : received) {
        const Node& node = nodes_[n];
        if (node.is_invariant != invariants) continue;
        const int file = file_of(node);
        if (node.is_saved || node.registers > (invariants ? std::min(pins[file], left[file] - 2) : left[file])) {
          timings[n].saved_at = 0;
          continue;
        }
        left[file] -= node.registers;
        timings[n].is_in_register = true;
        if (invariants) {
          timings[n].is_pinned = true;
          pins[file] -= node.registers;
          unpinned[file] -= node.registers;
        } else {
          resident_.insert(n);
        }
      }
    }
    for (int file : {0, 1}) free_from_[file].assign(left[file], 0);
  }

  void release(int n) {
    Timing& value = timings[n];
    const int file = file_of(nodes_[n]), count = nodes_[n].registers;
    const int end = std::max(value.last_read, value.ready);
    free_from_[file].insert(free_from_[file].end(), count, end + 1);
    const bool is_carried_in = nodes_[n].is_outside && value.saved_at < 0;  // and so comes just in time
    const int ready = is_carried_in ? std::min(value.first_read, end) : value.ready;
    Occupation& held = occupation[file];
    held.from_issue += count * (end - (is_carried_in ? ready : value.held_from));
    held.from_ready += count * (end + 1 - ready);
    held.longest_wait = std::max(held.longest_wait, end + 1 - ready);
    value.is_in_register = false;
    resident_.erase(n);
  }

  int next_reader(int n) const {
    const std::vector<int>& readers = timings[n].readers;
    const auto next = std::find_if(readers.rbegin(), readers.rend(), [&](int r) { return !timings[r].is_placed; });
    return next == readers.rend() ? INT_MAX : *next;
  }

  void spill(int file) {
    int victim = -1;
    for (int n : resident_) {
      if (file_of(nodes_[n]) != file || timings[n].is_wanted) continue;
      if (victim < 0 || next_reader(n) > next_reader(victim)) victim = n;
    }
    if (victim < 0) return free_from_[file].push_back(bundles.length());  // one instruction wants more than is unpinned
    Timing& value = timings[victim];
    if (value.saved_at < 0 && !nodes_[victim].inputs.empty()) {
      value.saved_at = bundles.take(Slot::store, 2 * nodes_[victim].registers, value.ready, 0) + 1;
      value.last_read = std::max(value.last_read, value.saved_at - 1);
    }
    value.saved_at = std::max(value.saved_at, 0);
    release(victim);
  }

  // Returns when the value may be written, which is no later than `hoped` if some register allows.
  int claim_registers(int n, int hoped) {
    const int file = file_of(nodes_[n]);
    std::vector<int>& free = free_from_[file];
    int writable = 0;
    for (int count = nodes_[n].registers; count > 0; --count) {
      if (free.empty()) spill(file);
      std::sort(free.begin(), free.end());
      auto best = std::upper_bound(free.begin(), free.end(), std::max(hoped, writable));
      if (best != free.begin()) --best;
      writable = std::max(writable, *best);
      free.erase(best);
    }
    timings[n].is_in_register = true;
    resident_.insert(n);
    return writable;
  }

  void reload(int n, int needed_at) {
    Timing& value = timings[n];
    const int writable = claim_registers(n, std::max(needed_at, value.saved_at + kReloadLatency));
    const Slot slot = file_of(nodes_[n]) ? Slot::first_load : Slot::load;
    const int earliest = std::max(value.saved_at, writable - kReloadLatency);
    value.held_from = bundles.take(slot, 2 * nodes_[n].registers, earliest, needed_at - kReloadLatency);
    value.ready = value.held_from + kReloadLatency;
    ++reloads;
  }

  int inputs_ready(const Node& node) const {
    int earliest = 0;
    for (const auto& [input, early] : node.inputs) earliest = std::max(earliest, timings[input].ready - early);
    for (int access : node.follows) earliest = std::max(earliest, timings[access].issue + 1);
    return earliest;
  }

  void place(int n, int needed_at) {
    const Node& node = nodes_[n];
    Timing& timing = timings[n];
    for (int access : node.follows) {
      if (!timings[access].is_placed) place(access, 0);
    }
    const int hoped = std::max(bundles.first_free(node.slot, inputs_ready(node)), needed_at - node.latency);
    for (const Dependence& input : node.inputs) timings[input.node].is_wanted = true;
    for (const auto& [input, early] : node.inputs) {
      if (!timings[input].is_placed) place(input, hoped + early);
      if (has_registers(nodes_[input]) && !timings[input].is_in_register) reload(input, hoped + early);
    }

    int earliest = inputs_ready(node);
    const int likely = std::max(bundles.first_free(node.slot, earliest), needed_at - node.latency);
    for (const Dependence& input : node.inputs) {
      Timing& value = timings[input.node];
      value.is_wanted = false;
      value.last_read = std::max(value.last_read, likely + node.issues - 1);
      if (--value.unread == 0 && value.is_in_register && !value.is_pinned) release(input.node);
    }
    if (has_registers(node)) {
      const int latency = std::max(node.latency, 1);
      earliest = std::max(earliest, claim_registers(n, likely + latency) - latency);
    }
    timing.is_placed = true;
    timing.held_from = timing.issue = bundles.take(node.slot, node.issues, earliest, needed_at - node.latency);
    timing.ready = timing.issue + node.latency;
    for (const auto& [input, early] : node.inputs) {
      timings[input].first_read = std::min(timings[input].first_read, timing.issue + early);
    }
    if (!timing.unread && timing.is_in_register) release(n);
  }

  const std::vector<Node>& nodes_;
  std::array<std::vector<int>, 2> free_from_;  // for each free register, the first cycle that may write it
  std::set<int> resident_;

 public:
  std::vector<Timing> timings;
  Bundles bundles;
  std::array<Occupation, 2> occupation;
  std::array<int, 2> unpinned = kRegisters;
  int reloads = 0;
};

// The least interval that values and accesses which pass from one iteration to the next allow, with slots to spare.
int recurrence(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes;
  std::vector<int> stores;
  for (size_t n = 0; n < nodes.size(); ++n) {
    if (nodes[n].stores()) stores.push_back(n);
  }
  constexpr int kRounds = 4;
  std::vector<int> ready(nodes.size()), halfway;
  for (int round = 0; round < 2 * kRounds; ++round) {
    if (round == kRounds) halfway = ready;
    const std::vector<int> before = ready;
    for (size_t n = 0; n < nodes.size(); ++n) {
      const Node& node = nodes[n];
      if (node.is_invariant) continue;
      int issue = node.carried_from >= 0 ? before[node.carried_from] : 0;
      for (const auto& [input, early] : node.inputs) issue = std::max(issue, ready[input] - early);
      for (int access : node.follows) issue = std::max(issue, ready[access] - nodes[access].latency + 1);
      for (size_t s = 0; node.loads() && s < stores.size(); ++s) {
        if (may_overlap(node.place, nodes[stores[s]].place, false)) issue = std::max(issue, before[stores[s]]);
      }
      ready[n] = issue + node.latency + (node.slot == Slot::load ? 0 : node.issues - 1);
    }
  }
  int growth = 0;
  for (size_t n = 0; n < nodes.size(); ++n) growth = std::max(growth, ready[n] - halfway[n]);
  return divided_up(growth, kRounds);
}

// Iterations that do not overlap still wait for the values that the last one carries.
int cycles_without_overlap(const Graph& graph, const Schedule& schedule) {
  int cycles = schedule.bundles.length();
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    const int source = graph.nodes[n].carried_from;
    if (source >= 0) cycles = std::max(cycles, schedule.timings[source].ready - schedule.timings[n].first_read);
  }
  return cycles;
}

struct Bound {
  int cycles;
  const char* cause;
  bool operator<(const Bound& other) const { return cycles < other.cycles; }
};

// The main pipeliner gives a value a register for each iteration in flight, but stops at three stages. The one that
// runs after the registers are allocated goes deeper, if each value is read before the next iteration overwrites it.
Bound overlapped(const Schedule& schedule, int least_trips) {
  const int length = schedule.bundles.length();
  Bound shallow{divided_up(length, std::min(least_trips, kMostStages)), "stages"};
  Bound deep{divided_up(length, least_trips), "stages"};
  for (int file : {0, 1}) {
    const Schedule::Occupation& held = schedule.occupation[file];
    shallow = std::max(shallow, {divided_up(held.from_issue, schedule.unpinned[file]), "registers"});
    deep = std::max({deep,
                     {held.longest_wait - kAvoidableWait, "a value's wait"},
                     {divided_up(held.from_ready, schedule.unpinned[file]), "registers"}});
  }
  return std::min(shallow, deep);
}

Interval interval_of(const Graph& graph, const Schedule& schedule, int scalar_work, int least_trips, int chain) {
  const Bundles& bundles = schedule.bundles;
  const int loads = bundles.uses(Slot::load) + bundles.uses(Slot::first_load);
  Interval interval{0,
                    "",
                    bundles.length(),
                    bundles.uses(Slot::vector),
                    bundles.uses(Slot::move),
                    loads,
                    bundles.uses(Slot::store),
                    bundles.uses(Slot::scalar) + scalar_work,
                    schedule.reloads};
  const int slots = std::max({1, interval.vector, interval.move, divided_up(loads, 2), bundles.uses(Slot::first_load),
                              interval.store, interval.scalar});
  const int alone = std::max({slots, chain, cycles_without_overlap(graph, schedule)});
  Bound bound = std::max({Bound{slots, "slots"},
                          {chain, "a chain or a store that may alias a load"},
                          overlapped(schedule, std::max(least_trips, 1))});
  if (least_trips < 2) {
    bound = {std::max(alone, kBranchCycles), "not pipelined: no trip count is promised"};
  } else if (graph.sets_modes) {
    bound = {alone, "not pipelined: it sets a mode, as a product of floats does"};
  } else if (bound.cycles > kLongestInterval) {
    bound = {alone, "not pipelined: the interval would be too long"};
  }
  if (graph.multiplies_matrices) {
    const int waiting = loads > kOverlappedLoads ? loads / 2 + kReloadLatency : 0;
    bound = std::max(bound, {slots + std::min(loads / kLoadsPerConflict, kMostConflicts) + waiting, "matrix operands"});
  }
  interval.cycles = bound.cycles;
  interval.limit = bound.cause;
  return interval;
}

}  // namespace

int straight_cycles(const Graph& graph, int scalar_work, bool branches) {
  const Schedule schedule(graph, 0);
  int cycles = std::max(schedule.bundles.uses(Slot::scalar) + scalar_work, branches ? kBranchCycles : 0);
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    if (!schedule.runs(n)) continue;
    const bool holds_branch_up = branches && graph.nodes[n].is_tested;
    cycles = std::max(cycles, schedule.timings[n].ready + (holds_branch_up ? kBranchCycles : 0));
  }
  return cycles;
}

Interval loop_interval(const Graph& graph, int scalar_work, int least_trips) {
  const int chain = recurrence(graph);
  Interval best{INT_MAX, "", 0, 0, 0, 0, 0, 0, 0};
  for (int pinned = kRegisters[0] - 2; pinned >= 0; pinned -= 2) {
    const Interval tried = interval_of(graph, Schedule(graph, pinned), scalar_work, least_trips, chain);
    if (tried.cycles < best.cycles) best = tried;
  }
  return best;
}

}  // namespace fortlift::simulator::timing
