#include "chain/estimate.h"

#include <cmath>
#include <set>

#include "chain/rows.h"

namespace fortlift::aie::chain {
namespace {

constexpr double lanes = chip::vector_bytes / word_bytes;
// What the commands take around a kernel, and to pass a packet on.
constexpr double call_cycles = 120, packet_cycles = 120, moved_word_cycles = 0.2;
constexpr double alone_efficiency = 0.85;  // of main memory, for a loop with its own design

struct Traffic {
  double packets = 0, words = 0, memory_cycles = 0, tasks = 0;
};

Traffic traffic_of(const Pass& pass, const std::vector<Convoy>& convoys, Index slices, bool is_store) {
  Traffic sum;
  for (const Convoy& convoy : convoys) {
    const Field& field = pass.fields[convoy.field];
    const Index own = block_slices(convoy, field, slices, is_store), blocks = parts_of(convoy.any().size(Z), own);
    for (const auto& [number, times] : {std::pair<Index, Index>(0, blocks - 1), {blocks - 1, 1}}) {
      const Cover cover(block_of(convoy, number, own), field, is_store);
      sum.packets += times * cover.packets();
      sum.memory_cycles += times * cover.memory_cycles();
      sum.tasks += times * cover.tasks();
    }
  }
  sum.words = sum.packets * (is_store ? out_words : in_words);
  return sum;
}

}  // namespace

TileCycles estimate(const Pass& pass, const TileWork& work, Index slices) {
  double usual = 0, slowest = 0, arithmetic = 0;
  for (const std::vector<Boxes>& core : work.computed) {
    double own = 0, own_slowest = 0, own_arithmetic = 0;
    for (size_t stage = 0; stage < core.size(); ++stage) {
      for (const Box& box : core[stage]) {
        const Link& link = *pass.stages[stage].link;
        const double vectors = lanes_for(link, box.size(X)) / lanes, copies = link.reads.size();
        own += box.rows() * (call_cycles + link.cycles.row + vectors * link.cycles.vector);
        own_arithmetic += box.rows() * vectors * link.cycles.vector;
        own_slowest += box.rows() * (call_cycles * (1 + copies) + link.cycles.slowest_row +
                                     vectors * (link.cycles.slowest + 4 * copies));
      }
    }
    usual = std::max(usual, own);
    arithmetic = std::max(arithmetic, own_arithmetic);
    slowest = std::max(slowest, own_slowest);
  }
  const Traffic in = traffic_of(pass, work.loads, slices, false), out = traffic_of(pass, work.stores, slices, true);
  const double moving = (in.packets + out.packets) * packet_cycles + (in.words + out.words) * moved_word_cycles;
  const double streams = tile_cores * std::max(in.words * (1 + 1.0 / chip::rates::words_per_read_stall), out.words);
  const double memory = std::max(streams, chip::columns * std::max(in.memory_cycles, out.memory_cycles));
  const double tasks = chip::columns * (in.tasks + out.tasks) * chip::rates::task_gap;
  const CycleParts parts{arithmetic, usual - arithmetic + moving, memory, tasks};
  // Where the cores are the limit, they also wait for the part of each block's packets that the buffers cannot hold.
  const double held = (chip::chains::depth + chip::chains::core_depth) * double(work.tile.size(Z)) / slices;
  const double beyond = std::max(0.0, in.packets - held) * in_words + std::max(0.0, out.packets - held) * out_words;
  if (usual > memory) usual += tile_cores * beyond * (1 - memory / usual);
  // The largest decides, but buffers are too small to hide all of the others.
  const double together = std::pow(std::pow(usual + moving, 4) + std::pow(memory, 4) + std::pow(tasks, 4), 0.25);
  return {together, slowest + 4 * (moving + memory + tasks), parts};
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
