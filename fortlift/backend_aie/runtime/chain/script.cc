#include "chain/script.h"

namespace fortlift::aie::chain {
namespace {

namespace commands = chip::commands;
constexpr size_t packet_halves = 2 * in_words;
constexpr size_t framing_halves = 3;  // the `take` that begins a packet, and the `refill` that ends it

// The gaps are in order.
class Gaps {
 public:
  Gaps(Index first, Index end) : gaps_{{first, end}} {}

  // From the tightest gap. Small buffers go to its end, so that they do not part the room that rows of one size leave.
  std::optional<Index> take(Index words) {
    const auto waste = [&](Range gap) { return std::uint64_t(gap.end - gap.begin - words); };
    const auto gap =
        std::min_element(gaps_.begin(), gaps_.end(), [&](Range a, Range b) { return waste(a) < waste(b); });
    if (gap == gaps_.end() || gap->end - gap->begin < words) return {};
    const Index first = words < out_words ? gap->end -= words : std::exchange(gap->begin, gap->begin + words);
    if (gap->empty()) gaps_.erase(gap);
    return first;
  }

  void give_back(Range range) {
    auto next = std::find_if(gaps_.begin(), gaps_.end(), [&](Range each) { return each.end >= range.begin; });
    for (; next != gaps_.end() && next->begin <= range.end; next = gaps_.erase(next))
      range = {std::min(range.begin, next->begin), std::max(range.end, next->end)};
    gaps_.insert(next, range);
  }

 private:
  std::vector<Range> gaps_;
};

}  // namespace

int Script::add_buffer(Index words) {
  buffer_words_.push_back(rounded_up(words, chip::vector_bytes / word_bytes));
  return buffer_words_.size() - 1;
}

void Script::begin(Index header) {
  starts_.push_back(halves_.size());
  halves_.push_back(header);
}

void Script::put(const Spot& spot) {
  if (spot.buffer != Spot::fixed) uses_.push_back({halves_.size(), starts_.size(), spot.buffer});
  halves_.push_back(spot.offset);
}

int Script::kind_of(size_t command) const { return halves_[starts_[command]] & ((1 << commands::kind_bits) - 1); }

void Script::add_moves(int kind, const std::vector<Move>& moves) {
  begin(kind | moves.size() << commands::kind_bits);
  if (kind == commands::take) halves_.push_back(0);
  for (const Move& move : moves) {
    halves_.push_back(move.words);
    put(move.from);
    put(move.to);
  }
}

void Script::add_call(int kernel, Index count, Index scalars, const std::vector<Spot>& rows,
                      const std::vector<Index>& firsts) {
  const Index length = 3 + rows.size() + 2 * firsts.size();
  begin(commands::call | (kernel | length << commands::kernel_bits) << commands::kind_bits);
  halves_.push_back(count);
  halves_.push_back(scalars);
  for (const Spot& row : rows) put(row);
  for (const Index first : firsts) halves_.insert(halves_.end(), {std::uint16_t(first), std::uint16_t(first >> 16)});
}

bool Script::place_buffers(Index first, Index end) {
  std::vector<size_t> last_use(buffer_words_.size());
  for (size_t use = 0; use < uses_.size(); ++use) last_use[uses_[use].buffer] = use;
  std::vector<std::optional<Index>> places(buffer_words_.size());
  Gaps gaps(first, end);
  for (size_t use = 0, ended = 0; use < uses_.size(); ++use) {
    for (; uses_[ended].command < uses_[use].command; ++ended) {
      const int done = uses_[ended].buffer;
      if (last_use[done] == ended) gaps.give_back({*places[done], *places[done] + buffer_words_[done]});
    }
    std::optional<Index>& place = places[uses_[use].buffer];
    if (!place && !(place = gaps.take(buffer_words_[uses_[use].buffer]))) return false;
    halves_[uses_[use].half] += *place;
  }
  uses_.clear();
  buffer_words_.clear();
  return true;
}

std::pair<size_t, size_t> Script::reach(size_t first, size_t most_transfers) const {
  size_t end = first, transfers = 0;
  for (; end < commands() && end_of(end) - starts_[first] + framing_halves <= packet_halves; ++end) {
    if (kind_of(end) != commands::take && kind_of(end) != commands::give) continue;
    if (transfers == most_transfers) break;
    ++transfers;
  }
  return {end, transfers};
}

void Script::write_packet(size_t first, size_t end, std::uint16_t* packet) const {
  *packet++ = commands::take;
  std::uint16_t* due = packet++;
  for (size_t command = first; command < end; ++command) {
    if (kind_of(command) == commands::take) due = packet + 1;
    if (kind_of(command) == commands::give) ++*due;
    packet = std::copy(halves_.data() + starts_[command], halves_.data() + end_of(command), packet);
  }
  *packet = commands::refill;
}

}  // namespace fortlift::aie::chain
