// Turns the stand-in's operations into a core's instructions, as the API and Peano's headers do. Like the compiler, it
// computes no value twice, and moves out of a loop what does not change in it.
#include <algorithm>
#include <map>

#include "instruction_graph.h"

namespace fortlift::simulator::timing {
namespace {

using aie_sim::Entry, aie_sim::Operation, aie_sim::Origin;

struct Kind {
  Slot slot;
  int latency;
  File file;
  int registers = 1;
};

// The slots are those of Peano's AIE2GenInstrInfo.td, and the latencies those of its AIE2Schedule.td.
constexpr Kind kLoad{Slot::load, 7, File::undecided};
constexpr Kind kScalarLoad{Slot::first_load, 7, File::scalar};
constexpr Kind kStore{Slot::store, 1, File::scalar};
constexpr Kind kScalar{Slot::scalar, 1, File::scalar};
constexpr Kind kMove{Slot::move, 2, File::vector};
constexpr Kind kMoveToScalar{Slot::move, 2, File::scalar};
constexpr Kind kMoveToAccumulator{Slot::move, 2, File::accumulator};
constexpr Kind kWidenTo32{Slot::move, 3, File::accumulator};
constexpr Kind kWidenTo64{Slot::move, 3, File::accumulator, 2};
constexpr Kind kConvert{Slot::store, 2, File::vector};
constexpr Kind kNarrow{Slot::store, 4, File::vector};
constexpr Kind kFloatMac{Slot::vector, 6, File::accumulator};
constexpr Kind kIntegerMac{Slot::vector, 5, File::accumulator, 2};
constexpr Kind kJoin{Slot::none, 0, File::vector};
constexpr int kLateAccumulatorRead = 2;
constexpr uint32_t kBfloat16Ones = 0x3f80;

// The nodes that hold a value, one for each register.
using Parts = std::vector<int>;

Parts operator+(Parts a, const Parts& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Parts share(const Parts& whole, size_t number, size_t count) {
  if (whole.empty()) return {};
  const size_t first = number % count * whole.size() / count, end = (number % count + 1) * whole.size() / count;
  return {whole.begin() + first, whole.begin() + std::max(first + 1, end)};
}

const Entry& entry_at(Origin origin) { return aie_sim::log.entries[origin % aie_sim::Log::length]; }

class Expansion {
 public:
  Expansion(const Passage& passage, const Locator& locate)
      : passage_(passage), locate_(locate), length_(passage.end - passage.first) {}

  Graph graph() && {
    for (now_ = passage_.first; now_ != passage_.end; ++now_) {
      if (entry().operation == Operation::store) stored_.push_back(place_of(entry()));
    }
    for (now_ = passage_.first; now_ != passage_.end; ++now_) values_[now_] = expand();
    if (passage_.repeats) bind_carried_values();
    return std::move(graph_);
  }

 private:
  const Entry& entry() const { return entry_at(now_); }
  Node& node(int number) { return graph_.nodes[number]; }

  int append(Node made) {
    graph_.nodes.push_back(std::move(made));
    return graph_.nodes.size() - 1;
  }

  bool is_carried(Origin origin) const { return passage_.repeats && passage_.first - origin - 1 < length_; }

  // Whether a scalar operand had the same value in the iteration before.
  bool is_unchanged(int operand) const {
    return passage_.repeats && entry_at(now_ - length_).operands[operand] == entry().operands[operand];
  }

  Parts value(Origin origin) {
    if (!origin) return {};
    const auto [found, is_new] = values_.try_emplace(origin);
    if (!is_new) return found->second;
    const Entry maker = aie_sim::log.last - origin < aie_sim::Log::length ? entry_at(origin) : Entry{};
    const Operation made = maker.operation;
    const bool is_wide = made == Operation::widen_to_64 || made == Operation::integer_add ||
                         made == Operation::integer_matrices ||
                         (made >= Operation::narrow_product && made <= Operation::word_product);
    Node outside;
    outside.file = File::undecided;
    outside.registers = is_wide ? 2 : 1;
    outside.is_outside = true;
    outside.is_invariant = passage_.repeats && !is_carried(origin);
    outside.is_saved = !passage_.repeats && origin < passage_.last_call;
    const int count = made == Operation::load ? (maker.width + 1) / 2 : maker.width;
    for (int part = 0; part < std::max(count, 1); ++part) found->second.push_back(append(outside));
    return found->second;
  }

  // The same value in that file.
  Parts in(File file, Parts parts) {
    for (int& part : parts) {
      Node& held = node(part);
      if (held.file == File::undecided) {
        held.file = file;
        if (held.slot == Slot::load && file == File::accumulator) held.slot = Slot::first_load;
      } else if (held.file != file && held.file != File::scalar && file != File::scalar) {
        part = instruction(file == File::vector ? kMove : kMoveToAccumulator, {part}, 0);
      }
    }
    return parts;
  }
  Parts vectors(const Parts& parts) { return in(File::vector, parts); }
  Parts sums(const Parts& parts) { return in(File::accumulator, parts); }

  // `variant` tells apart the instructions of one kind that have the same inputs.
  int instruction(const Kind& kind, const Parts& inputs, uint64_t variant, bool may_be_invariant = true) {
    std::vector<uint64_t> key{uint64_t(kind.slot), uint64_t(kind.file), uint64_t(kind.latency), variant};
    key.insert(key.end(), inputs.begin(), inputs.end());
    const auto [found, is_new] = computed_.try_emplace(std::move(key));
    if (!is_new) return found->second;
    Node made{kind.slot, kind.file, kind.latency, 1, kind.registers};
    made.is_invariant = passage_.repeats && may_be_invariant;
    for (int input : inputs) {
      made.inputs.push_back({input, head_start(node(input), kind)});
      made.is_invariant &= node(input).is_invariant;
    }
    return found->second = append(std::move(made));
  }

  static int head_start(const Node& from, const Kind& to) {
    if (to.slot == Slot::move) return from.slot == Slot::move && from.file == File::vector;
    if (to.slot != Slot::vector || from.file != File::accumulator) return 0;
    const bool bypasses = to.latency == kIntegerMac.latency && (from.is_outside || from.latency == to.latency);
    return kLateAccumulatorRead + bypasses;
  }

  Place place_of(const Entry& access) const {
    const bool is_vector = access.operation == Operation::load || access.operation == Operation::store;
    return locate_(access.operands[1], is_vector ? 32 * access.width : 4, access.operands[2]);
  }

  int access(const Kind& kind, const Place& place, int issues, const Parts& inputs) {
    Node made{kind.slot, kind.file, kind.latency, issues};
    made.place = place;
    for (int input : inputs) made.inputs.push_back({input});
    const auto overlaps = [&](const Place& other) { return may_overlap(place, other, false); };
    made.is_invariant = made.loads() && is_unchanged(1) &&
                        (kind.file == File::scalar || std::none_of(stored_.begin(), stored_.end(), overlaps));
    if (made.is_invariant) return append(std::move(made));
    for (auto earlier = stores_.rbegin(); earlier != stores_.rend() && made.follows.size() < 4; ++earlier) {
      if (may_overlap(place, node(*earlier).place, true)) made.follows.push_back(*earlier);
    }
    if (made.stores()) {
      const auto stays = [&](int load) { return !may_overlap(place, node(load).place, true); };
      const auto passed = std::stable_partition(loads_.begin(), loads_.end(), stays);
      made.follows.insert(made.follows.end(), passed, loads_.end());
      loads_.erase(passed, loads_.end());
    }
    (made.stores() ? stores_ : loads_).push_back(graph_.nodes.size());
    return append(std::move(made));
  }

  Parts transfer() {
    const Parts stored = entry().operation == Operation::store ? value(entry().operands[0]) : Parts{};
    const int width = entry().width, count = (width + 1) / 2;
    Parts parts;
    for (int part = 0; part < count; ++part) {
      const int issues = std::min(2, width - 2 * part);
      Place place = place_of(entry());
      place.address += 64 * part;
      place.bytes = 32 * issues;
      if (entry().operation == Operation::load) {
        parts.push_back(access(kLoad, place, issues, {}));
        continue;
      }
      Parts sources = share(stored, part, count);
      for (int& source : sources) {  // a store can narrow on the way
        if (!node(source).is_narrowing || node(source).is_invariant) continue;
        node(source).is_absorbed = true;
        source = node(source).inputs[0].node;
      }
      for (int source : sources) {
        if (node(source).file == File::undecided && !node(source).is_outside) node(source).file = File::vector;
      }
      access(kStore, place, issues, sources);
    }
    return parts;
  }

  // A load can widen on the way.
  bool widens_as_it_loads(const Parts& parts, const Kind& kind) {
    const auto is_fresh = [&](int part) { return node(part).loads() && node(part).file == File::undecided; };
    if (parts.empty() || !std::all_of(parts.begin(), parts.end(), is_fresh)) return false;
    for (int part : sums(parts)) {
      node(part).latency += 2 * (kind.latency == kWidenTo32.latency);
      node(part).registers = std::max<int>(1, entry().width * kind.registers / parts.size());
    }
    return true;
  }

  int narrowed(const Kind& kind, const Parts& sum, uint64_t variant) {
    const int made = instruction(kind, sums(sum), variant);
    node(made).is_narrowing = sum.size() == 1;
    return made;
  }

  // Halves of a register can be written in place, unless they are already halves of another.
  int joined(Parts halves) {
    for (int& half : halves) {
      if (node(half).is_joined && !node(half).is_invariant) half = instruction(kMove, {half}, now_);
      node(half).is_joined = true;
    }
    return instruction(kJoin, halves, 0);
  }

  // Three bfloat16s that add up to a float, from the largest.
  Parts pieces(const Parts& whole) {
    const int ones = instruction(kMove, {}, kBfloat16Ones);
    Parts rest = sums(whole), cut;
    while (true) {
      cut.push_back(instruction(kConvert, rest, 1));
      if (cut.size() == 3) return cut;
      rest = {instruction(kFloatMac, Parts{cut.back(), ones} + rest, 1)};
    }
  }

  // Peano's mul_elem_16_accuracy_safe. It sets the rounding mode and puts it back.
  int emulated_product(const std::vector<Parts>& left, const std::vector<Parts>& right, const Parts& total) {
    graph_.sets_modes = true;
    static constexpr int kOrder[][2] = {{2, 2}, {2, 1}, {1, 2}, {0, 2}, {1, 1}, {2, 0}, {1, 0}, {0, 1}, {0, 0}};
    Parts sum;
    for (const auto& [i, j] : kOrder) {
      Parts factors;
      for (const Parts& cut : left) factors.push_back(cut[i]);
      for (const Parts& cut : right) factors.push_back(cut[j]);
      if (i == 0 && j == 0) sum = sum + sums(total);
      sum = {instruction(kFloatMac, factors + sum, uint64_t{entry().variant} << 16 | 2)};
    }
    return sum[0];
  }

  std::vector<Parts> pieces_of_each(const Parts& parts) {
    std::vector<Parts> cut;
    for (int part : parts) cut.push_back(pieces({part}));
    return cut;
  }

  // A 32-bit factor is shuffled into its 16-bit halves.
  int product_of_halves(const Parts& a, const Parts& b, const Parts& total, bool both_are_words) {
    const auto halves = [&](const Parts& x) {
      return std::vector<Parts>{{instruction(kMove, vectors(x), 1)}, {instruction(kMove, vectors(x), 2)}};
    };
    const std::vector<Parts> left = halves(a), right = both_are_words ? halves(b) : std::vector<Parts>{vectors(b)};
    Parts sum = sums(total);
    for (const Parts& x : left) {
      for (const Parts& y : right) sum = {instruction(kIntegerMac, x + y + sum, entry().variant)};
    }
    return sum[0];
  }

  // Floats are subtracted, narrowed and then compared.
  int float_comparison(const Parts& a, const Parts& b, uint64_t variant) {
    const int difference = instruction(kFloatMac, sums(a + b), 3);
    return instruction(kMoveToScalar, {instruction(kConvert, {difference}, 1)}, variant);
  }

  // The conversions work on each 16-bit half by adding a large constant, as an integer and as a float.
  int through(const std::initializer_list<Kind>& kinds, Parts last, uint64_t variant) {
    for (const Kind& kind : kinds) {
      last = {instruction(kind, kind.slot == Slot::move ? vectors(last) : sums(last), variant)};
    }
    return last[0];
  }

  // One register's worth of an operation on vectors.
  int repetition(int number) {
    const Entry& e = entry();
    const auto operand = [&](int n) { return share(value(e.operands[n]), number, e.width); };
    const auto with = [&](int n) { return uint64_t{e.operands[n]} << 32 | uint64_t{e.variant} << 16 | number << 8; };
    const uint64_t variant = uint64_t{e.variant} << 16 | number << 8 | 0x80;
    constexpr Kind kWordAdd{Slot::vector, kIntegerMac.latency, File::accumulator};
    switch (e.operation) {
      case Operation::constants: {
        const int made = instruction(kLoad, {}, with(1));
        node(made).issues = 2;
        return made;
      }
      case Operation::broadcast: {
        const Parts loaded = e.operands[0] - passage_.first < length_ ? operand(0) : Parts{};
        return instruction(kMove, loaded, e.operands[1], is_unchanged(1));
      }
      case Operation::mask_constant: return instruction(kScalar, {}, with(1), is_unchanged(1));
      case Operation::mask_logic: return instruction(kScalar, in(File::scalar, operand(0) + operand(1)), variant);
      case Operation::mask_test:
      case Operation::read_lane: {
        const bool is_mask = e.operation == Operation::mask_test;
        const int made = is_mask ? instruction(kScalar, in(File::scalar, value(e.operands[0])), variant)
                                 : instruction(kMoveToScalar, vectors(value(e.operands[0])), with(1), is_unchanged(1));
        node(made).is_tested = true;
        return made;
      }
      case Operation::lanewise:
        return instruction(kMove, vectors(operand(0) + operand(1)) + in(File::scalar, operand(2)), variant);
      case Operation::shuffle: return instruction(kMove, vectors(operand(0) + operand(1)), with(2), is_unchanged(2));
      case Operation::compare: return instruction(kMoveToScalar, vectors(operand(0) + operand(1)), variant);
      case Operation::equality:
        return instruction(kMoveToScalar, {instruction(kMove, vectors(operand(0) + operand(1)), variant)}, variant);
      case Operation::exclusive_or: {  // aie2 has no instruction for it
        const Parts a = vectors(operand(0)), b = vectors(operand(1));
        const auto without = [&](const Parts& x, const Parts& y) {
          return instruction(kMove, x + Parts{instruction(kMove, y, variant)}, variant);
        };
        return instruction(kMove, {without(a, b), without(b, a)}, variant | 1);
      }
      case Operation::float_compare: return float_comparison(operand(0), operand(1), variant);
      case Operation::float_choice: {
        const int choice = float_comparison(operand(0), operand(1), variant);
        return instruction(kMove, vectors(operand(0) + operand(1)) + Parts{choice}, variant);
      }
      case Operation::clear: return instruction(kFloatMac, {}, now_);
      case Operation::float_add: return instruction(kFloatMac, sums(operand(0) + operand(1)), variant);
      case Operation::integer_add: return instruction(kIntegerMac, sums(operand(0) + operand(1)), variant);
      case Operation::widen_bfloat16: return instruction(kMoveToAccumulator, vectors(operand(0)), variant);
      case Operation::narrow_bfloat16: return narrowed(kConvert, operand(0), variant);
      case Operation::widen_to_32: return instruction(kWidenTo32, vectors(operand(0)), with(1));
      case Operation::widen_to_64: return instruction(kWidenTo64, vectors(operand(0)), with(1));
      case Operation::narrow: return narrowed(kNarrow, operand(0), with(1));
      case Operation::floor: return instruction(kConvert, vectors(operand(0)), with(1));
      case Operation::to_float: {
        const int high = through({kMove, kWidenTo32, kWordAdd, kFloatMac}, operand(0), with(1) | 1);
        const int low = through({kMove, kWidenTo32, kWordAdd, kFloatMac}, operand(0), with(1) | 2);
        return instruction(kFloatMac, {high, low}, variant);
      }
      case Operation::to_fixed: {
        graph_.sets_modes = true;  // it saturates
        const int high = through({kFloatMac, kWordAdd, kNarrow}, operand(0), with(1) | 1);
        const int rest =
            through({kWidenTo32, kWordAdd, kFloatMac, kFloatMac, kFloatMac, kWordAdd}, {high}, with(1) | 2);
        const int whole = instruction(kWordAdd, {instruction(kWidenTo32, {high}, with(1) | 3), rest}, variant);
        return through({kNarrow, kMove}, {whole}, variant);
      }
      case Operation::bfloat16_product:
        return instruction(kFloatMac, vectors(operand(0) + operand(1)) + sums(operand(2)), variant);
      case Operation::narrow_product:
        return instruction(kIntegerMac, vectors(operand(0) + operand(1)) + sums(operand(2)), variant);
      case Operation::mixed_product: return product_of_halves(operand(0), operand(1), operand(2), false);
      case Operation::word_product: return product_of_halves(operand(0), operand(1), operand(2), true);
      case Operation::float_product:
      case Operation::float_matrices: {
        const std::vector<Parts> left = pieces_of_each(operand(0));
        if (left.empty() || operand(1).empty()) return instruction(kFloatMac, sums(operand(0) + operand(1)), now_);
        return emulated_product(left, pieces_of_each(operand(1)), operand(2));
      }
      default: {  // each of these has its own sum, so none repeats another
        graph_.multiplies_matrices = true;
        const Kind& kind = e.operation == Operation::bfloat16_matrices ? kFloatMac : kIntegerMac;
        return instruction(kind, vectors(operand(0) + operand(1)) + sums(operand(2)), variant ^ uint64_t{now_} << 32);
      }
    }
  }

  Parts expand() {
    const Entry& e = entry();
    switch (e.operation) {
      case Operation::block: return {};
      case Operation::load:
      case Operation::store: return transfer();
      case Operation::scalar_load:
      case Operation::scalar_store:
        if (!e.width) return {};  // a core has registers for what the host's compiler keeps on the stack
        return {access(e.operation == Operation::scalar_load ? kScalarLoad : kStore, place_of(e), 1, {})};
      case Operation::set_mode:
        graph_.sets_modes = true;
        computed_.clear();
        return {instruction(kScalar, {}, 0, false)};
      case Operation::part: return share(value(e.operands[0]), e.operands[1], e.operands[2]);
      case Operation::join: {
        const Parts first = value(e.operands[0]), both = first + value(e.operands[1]);
        return e.width > 1 || both.size() < 2 ? both : Parts{joined(vectors(both))};
      }
      case Operation::widen_bfloat16:
      case Operation::widen_to_32:
      case Operation::widen_to_64: {
        const Kind& kind = e.operation == Operation::widen_bfloat16 ? kMoveToAccumulator
                           : e.operation == Operation::widen_to_32  ? kWidenTo32
                                                                    : kWidenTo64;
        if (const Parts loaded = value(e.operands[0]); widens_as_it_loads(loaded, kind)) return loaded;
        break;
      }
      default: break;
    }
    Parts parts;
    for (int number = 0; number < e.width; ++number) parts.push_back(repetition(number));
    return parts;
  }

  void bind_carried_values() {
    for (const auto& [origin, parts] : values_) {
      if (!is_carried(origin)) continue;
      const Parts& next = values_.at(origin + length_);
      for (size_t part = 0; part < parts.size() && !next.empty(); ++part) {
        const Parts source = share(next, part, parts.size());
        const File file = node(parts[part]).file;
        const int made = file == File::undecided ? source[0] : in(file, source)[0];
        node(parts[part]).carried_from = made;
      }
    }
  }

  const Passage& passage_;
  const Locator& locate_;
  const uint32_t length_;
  Origin now_ = 0;
  Graph graph_;
  std::map<Origin, Parts> values_;
  std::map<std::vector<uint64_t>, int> computed_;
  std::vector<Place> stored_;        // by the whole passage
  std::vector<int> loads_, stores_;  // so far
};

}  // namespace

Graph expand(const Passage& passage, const Locator& locate) { return Expansion(passage, locate).graph(); }

}  // namespace fortlift::simulator::timing
