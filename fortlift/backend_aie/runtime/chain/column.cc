#include "chain/column.h"

#include "chain/estimate.h"
#include "chain/pacing.h"
#include "chain/rows.h"

namespace fortlift::aie::chain {
namespace {

// A kernel reads on past the end of a short row, even of the last in scratch.
Index overrun_words(const Pass& pass) {
  Index most = 0;
  for (const Stage& stage : pass.stages) {
    for (const Reference& read : stage.reads)
      most = std::max(most, stage.copies() ? 0 : lanes_for(*stage.link, 1) * pass.fields[read.field].words);
  }
  return most + chip::vector_bytes / word_bytes;
}

}  // namespace

Column::Column(const Pass& pass, const Storage& storage, const Table& table)
    : pass(pass), storage(storage), table(table) {
  for (Index done = 0; done < table.words; done += in_words) {
    Moves moves;
    moves.fill({{std::min(in_words, table.words - done), {Spot::fixed, 0}, {Spot::fixed, Table::first + done}}});
    exchange(true, moves, {Transfer::linear(table_slot, done, in_words).repeated(tile_cores, 0)});
  }
}

bool Column::add_tile(const TileWork& work, Blocking blocking, Index scratch_words) {
  for (const std::vector<Boxes>& core : work.computed) {
    const auto is_long = [](const Box& box) { return box.size(X) > chip::chains::longest_row; };
    const auto has_long = [&](const Boxes& boxes) { return std::any_of(boxes.begin(), boxes.end(), is_long); };
    if (std::any_of(core.begin(), core.end(), has_long)) return false;
  }
  write_rows(*this, work, blocking);
  const auto fits = [&](Script& each) {
    return each.place_buffers(Table::first + table.words, scratch_words - overrun_words(pass));
  };
  return std::all_of(scripts.begin(), scripts.end(), fits);
}

void Column::exchange(bool to_device, const Moves& moves, std::vector<Transfer> transfers) {
  for (int core = 0; core < tile_cores; ++core) {
    scripts[core].add_moves(to_device ? chip::commands::take : chip::commands::give, moves[core]);
  }
  const double now = *std::max_element(cycles.begin(), cycles.end());
  exchanges_.push_back({to_device, Index(now), std::move(transfers)});
  cycles.fill(now + exchange_cycles(moves));
}

double exchange_cycles(const Column::Moves& moves) {
  double most = 0;
  for (const std::vector<Move>& own : moves) most = std::max(most, move_cycles(own));
  return packet_cycles + most;
}

std::optional<std::array<Queue, 2>> Column::finish(const Feed& feed, std::vector<std::uint16_t>& commands) {
  if (const Index words = table.end_of_totals - table.first_total) {
    if (words > out_words) return {};
    Moves moves;
    moves.fill({{words, {Spot::fixed, Table::first + table.first_total}, {Spot::fixed, 0}}});
    exchange(false, moves, {Transfer::linear(totals_slot, 0, tile_cores * out_words)});
  }

  // The cores take their packets of commands together, so all of those end between the same two exchanges.
  Channel in(feed.shim, feed.channel, true), out(feed.shim, feed.channel, false);
  // A packet leaves the shim as soon as there is room for it, which there is once an earlier one has been taken.
  std::vector<Index> takes(packets_held - 1, -1);
  const auto room_for_take = [&](Index step) { return takes.push_back(step), takes[takes.size() - packets_held]; };
  std::array<size_t, tile_cores> next{};
  for (size_t done = 0; done < exchanges_.size();) {
    size_t count = exchanges_.size();
    for (int core = 0; core < tile_cores; ++core) count = scripts[core].reach(next[core], count).second;
    in.add(Transfer::linear(commands_slot, commands.size() / 2, tile_cores * in_words),
           room_for_take(exchanges_[done].step - 1));
    const std::array<size_t, tile_cores> before = next;
    for (int core = 0; core < tile_cores; ++core) {
      next[core] = scripts[core].reach(before[core], count).first;
      commands.resize(commands.size() + 2 * in_words);
      scripts[core].write_packet(before[core], next[core], &commands[commands.size() - 2 * in_words]);
    }
    if (next == before) return {};
    for (; count > 0; --count, ++done) {
      const Exchange& each = exchanges_[done];
      const Index step = each.to_device ? room_for_take(each.step) : each.step;
      for (const Transfer& transfer : each.transfers) (each.to_device ? in : out).add(transfer, step);
    }
  }
  return std::array{in.queue(), out.queue()};
}

}  // namespace fortlift::aie::chain
