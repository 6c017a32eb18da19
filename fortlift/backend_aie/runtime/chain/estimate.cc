#include "chain/estimate.h"

#include <cmath>
#include <set>

#include "chain/pacing.h"
#include "chain/rows.h"

namespace fortlift::aie::chain {
namespace {

constexpr double lanes = chip::vector_bytes / word_bytes;
// What the commands take around a kernel, and for a move.
constexpr double call_cycles = 90, operand_cycles = 9, move_start_cycles = 90, moved_word_cycles = 0.125;
constexpr double alone_efficiency = 0.85;  // of main memory, for a loop with its own design

}  // namespace

double row_cycles(const Link& link, Index elements) {
  const Index count = lanes_for(link, elements);
  const double around = call_cycles + operand_cycles * (link.reads.size() + link.writes.size()) + link.cycles.row;
  return around + parts_of(count, link.block) * link.cycles.block + count / lanes * link.cycles.vector;
}

double move_cycles(const std::vector<Move>& moves) {
  double cycles = 0;
  for (const Move& move : moves) cycles += move_start_cycles + move.words * moved_word_cycles;
  return cycles;
}

Estimate::Traffic Estimate::traffic_of(const Pass& pass, const std::vector<Convoy>& convoys, Index slices,
                                       bool is_store) {
  Traffic sum;
  for (const Convoy& convoy : convoys) {
    const Field& field = pass.fields[convoy.field];
    const Index own = block_slices(convoy, field, slices, is_store), blocks = parts_of(convoy.any().size(Z), own);
    for (const auto& [number, times] : {std::pair<Index, Index>(0, blocks - 1), {blocks - 1, 1}}) {
      const Cover cover(block_of(convoy, number, own), field, is_store);
      sum.packets += times * cover.packets();
      sum.moves += times * cover.moves();
      sum.memory_cycles += times * cover.memory_cycles();
      sum.tasks += times * cover.tasks();
    }
  }
  return sum;
}

Estimate::Estimate(const Pass& pass, const TileWork& work, Index slices)
    : in_(traffic_of(pass, work.loads, slices, false)),
      out_(traffic_of(pass, work.stores, slices, true)),
      blocks_(double(work.tile.size(Z)) / slices) {
  for (const std::vector<Boxes>& core : work.computed) {
    double usual = 0, arithmetic = 0, slowest = 0;
    for (size_t stage = 0; stage < core.size(); ++stage) {
      for (const Box& box : core[stage]) {
        const Link& link = *pass.stages[stage].link;
        const double vectors = lanes_for(link, box.size(X)) / lanes, copies = link.reads.size();
        usual += box.rows() * row_cycles(link, box.size(X));
        arithmetic += box.rows() * vectors * link.cycles.vector;
        slowest += box.rows() * (packet_cycles * (1 + copies) + link.cycles.slowest_row +
                                 vectors * (link.cycles.slowest + 4 * copies));
      }
    }
    usual_ = std::max(usual_, usual);
    arithmetic_ = std::max(arithmetic_, arithmetic);
    slowest_ = std::max(slowest_, slowest);
  }
}

TileCycles Estimate::cycles(Index slack) const {
  const double words_in = in_.packets * in_words, words_out = out_.packets * out_words;
  const double moving = (in_.packets + out_.packets) * packet_cycles + (in_.moves + out_.moves) * move_start_cycles +
                        (words_in + words_out) * moved_word_cycles;
  const double streams = tile_cores * std::max(words_in * (1 + 1.0 / chip::rates::words_per_read_stall), words_out);
  const double memory = std::max(streams, chip::columns * std::max(in_.memory_cycles, out_.memory_cycles));
  const double tasks = chip::columns * (in_.tasks + out_.tasks) * chip::rates::task_gap;
  // The cores wait for the part of each block that the buffers cannot hold.
  const auto beyond = [&](double words, Index packet_words) {
    return std::max(0.0, words - blocks_ * (packets_held * packet_words + slack));
  };
  const double waits = tile_cores * (beyond(words_in, in_words) + beyond(words_out, out_words));
  const double cores = usual_ + moving + 0.6 * waits * usual_ / (usual_ + memory);
  // The largest decides, but buffers are too small to hide all of the others.
  const double sharpness = slack ? 5 : 4;
  double sum = 0;
  for (const double each : {cores, memory, tasks}) sum += std::pow(each, sharpness);
  return {std::pow(sum, 1 / sharpness),
          slowest_ + 4 * (moving + memory + tasks),
          {arithmetic_, usual_ - arithmetic_ + moving, memory, tasks}};
}

void PassEffort::add(const TileWork& work, const CycleParts& parts) {
  for (auto part : {&CycleParts::arithmetic, &CycleParts::rows, &CycleParts::memory, &CycleParts::tasks})
    cycles.*part += parts.*part / chip::columns;
  for (size_t field = 0; field < loaded.size(); ++field) {
    for (const Box& box : work.read[field]) loaded[field] += box.volume();
  }
}

double arithmetic_cycles(const Stage& stage) {
  return stage.iterations.volume() / lanes / (chip::columns * tile_cores) * stage.link->cycles.vector;
}

double cycles_alone(const Stage& stage, const std::vector<Field>& fields) {
  const auto memory_cycles = [&](const std::vector<Reference>& references) {
    double bytes = 0;
    std::set<int> counted;
    for (const Reference& each : references) {
      const Box box = each.elements(stage.iterations);
      const Index row_bytes =
          rounded_up(box.size(X) * fields[each.field].words * word_bytes, chip::rates::dram_line_bytes);
      if (counted.insert(each.field).second) bytes += double(box.rows()) * row_bytes;
    }
    return bytes / chip::rates::dram_bytes / alone_efficiency;
  };
  const double vectors = stage.iterations.volume() / lanes / (chip::columns * tile_cores);
  return std::max({memory_cycles(stage.reads), memory_cycles(stage.writes), vectors * stage.link->cycles.alone});
}

}  // namespace fortlift::aie::chain
