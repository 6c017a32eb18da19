#include "chain/plan.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>

#include "arena.h"
#include "chain/estimate.h"
#include "watchdog.h"

namespace fortlift::aie::chain {
namespace {

constexpr double pass_cycles = 20'000;  // to fill the streams, and to empty them
constexpr double most_round_cycles = longest_launch_cycles / 2;
constexpr size_t most_round_tiles = 2048;
constexpr size_t most_remembered = 512;
constexpr size_t most_tilings_tried = 6;  // in full, of those whose sample fits
constexpr Index sample_blocks = 4;

struct Tiling {
  int axis;  // along which a column's cores share a tile
  Triple size;
  Index slices;  // in a block
  double cycles;
};

// All that is stored or reduced.
Box span_of(const Pass& pass, const std::vector<Boxes>& stored) {
  Box span;
  for (const Stage& stage : pass.stages) span = stage.reduces() ? span | stage.iterations : span;
  for (const Boxes& boxes : stored) span = std::accumulate(boxes.begin(), boxes.end(), span, std::bit_or());
  return span;
}

// Where fields lie far apart, most tiles would have nothing to do.
bool is_compact(const Pass& pass, const Box& span) {
  const auto is_near = [&](const Field& field) {
    return span.size(X) <= 2 * field.box.size(X) + 64 && span.size(Y) <= 2 * field.box.size(Y) + 64 &&
           span.size(Z) <= 2 * field.box.size(Z) + 64;
  };
  return std::any_of(pass.fields.begin(), pass.fields.end(), is_near);
}

// Neighbours along Z come first, so that each column gets the same mix of edges and middles.
Boxes tiles_of(const Box& span, const Triple& size) {
  Boxes tiles;
  for (Index y = span.begin[Y]; y < span.end[Y]; y += size[Y]) {
    for (Index x = span.begin[X]; x < span.end[X]; x += size[X]) {
      for (Index z = span.begin[Z]; z < span.end[Z]; z += size[Z])
        tiles.push_back(span & Box{{x, y, z}, {x + size[X], y + size[Y], z + size[Z]}});
    }
  }
  return tiles;
}

Box first_tile(const Box& span, const Triple& size) {
  const Triple& at = span.begin;
  return span & Box{at, {at[X] + size[X], at[Y] + size[Y], at[Z] + size[Z]}};
}

// Sizes that cut the whole into equal parts, none much larger than one of the `limits`.
std::set<Index> even_sizes(Index whole, Index unit, List<Index> limits) {
  std::set<Index> sizes;
  for (const Index limit : limits) sizes.insert(rounded_up(parts_of(whole, parts_of(whole, limit * unit)), unit));
  return sizes;
}

class Search {
 public:
  Search(const Pass& pass, const Design& design)
      : pass_(pass), table_(pass), span_(span_of(pass, pass.stored)), scratch_words_(design.chain_bytes / word_bytes) {}

  // The fastest that is smaller than each of those in some way, and of which a sample fits.
  std::optional<Tiling> best(std::vector<Tiling> too_large) {
    if (span_.empty()) return Tiling{X, {1, 1, 1}, 1, 0};
    if (!is_compact(pass_, span_)) return {};
    const Index width = span_.size(X), height = span_.size(Y);
    if (height < 2 * tile_cores) {
      for (const Index x :
           even_sizes(width, tile_cores, {1056, 1024, 1000, 780, 528, 512, 500, 390, 264, 256, 250, 170, 128, 84, 60}))
        consider(X, x, height);
    }
    if (height >= tile_cores) {
      for (const Index x : even_sizes(width, 1, {1024, 512, 256, 128, 64})) {
        for (const Index y : even_sizes(height, tile_cores, {24, 16, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1}))
          consider(Y, x, y);
      }
    }
    std::stable_sort(tilings_.begin(), tilings_.end(), [](auto& a, auto& b) { return a.cycles < b.cycles; });
    for (const Tiling& each : tilings_) {
      const auto is_smaller = [&](const Tiling& other) {
        return other.size[X] <= each.size[X] && other.size[Y] <= each.size[Y] && other.slices <= each.slices;
      };
      if (std::any_of(too_large.begin(), too_large.end(), is_smaller)) continue;
      if (fits(each)) return each;
      too_large.push_back(each);
    }
    return {};
  }

 private:
  void consider(int axis, Index x, Index y) {
    const Index share = x * y / tile_cores;
    if (share > scratch_words_ / 2) return;
    const Index groups = parts_of(span_.size(X), x) * parts_of(span_.size(Y), y);
    for (Index bands = chip::columns / std::gcd<Index>(groups, chip::columns);; bands *= 2) {
      const Index depth = parts_of(span_.size(Z), bands);
      const TileWork work(pass_, pass_.stored, first_tile(span_, {x, y, depth}), axis);
      if (estimate(pass_, work, 1).slowest > most_round_cycles && depth > 1) continue;
      for (Index slices = 1; slices == 1 || (slices < 2 * depth && slices * share <= 4 * in_words); slices *= 2) {
        const Index z = rounded_up(depth, slices), tiles = groups * parts_of(span_.size(Z), z);
        const double cycles = estimate(pass_, work, slices).usual * z / depth * parts_of(tiles, chip::columns);
        tilings_.push_back({axis, {x, y, z}, slices, cycles + pass_cycles});
      }
      return;
    }
  }

  bool fits(const Tiling& tiling) const {
    const Index depth = std::min(tiling.size[Z], sample_blocks * tiling.slices);
    const TileWork work(pass_, pass_.stored, first_tile(span_, {tiling.size[X], tiling.size[Y], depth}), tiling.axis);
    return Column(pass_, table_).add_tile(work, tiling.slices, scratch_words_);
  }

  const Pass& pass_;
  const Table table_;
  const Box span_;
  const Index scratch_words_;
  std::vector<Tiling> tilings_;
};

// A field that goes aside is stored whole if most of it is, so that the two buffers can simply change roles.
bool send_aside(Plan& plan, const Pass& pass, const TileWork& work) {
  bool has_changed = false;
  for (size_t field = 0; field < pass.fields.size(); ++field) {
    Boxes& stored = plan.stored[field];
    const auto is_anothers = [&](const Box& read) {
      const auto is_outside = [&](const Box& box) { return box.meets(read) && !work.tile.holds(box & read); };
      return std::any_of(pass.results[field].begin(), pass.results[field].end(), is_outside);
    };
    if (plan.goes_aside[field] || std::none_of(work.read[field].begin(), work.read[field].end(), is_anothers)) continue;
    plan.goes_aside[field] = has_changed = true;
    const auto is_most = [&](const Box& box) { return 2 * box.volume() >= pass.fields[field].box.volume(); };
    if (std::any_of(stored.begin(), stored.end(), is_most)) stored = {pass.fields[field].box};
  }
  return has_changed;
}

// The tiles at the edges take in whatever a whole field adds to the span.
std::vector<TileWork> work_of(Plan& plan, const Pass& pass, const Tiling& tiling) {
  const Box span = span_of(pass, pass.stored);
  for (std::vector<TileWork> works;; works.clear()) {
    const Box wider = span_of(pass, plan.stored);
    bool has_changed = false;
    for (Box tile : tiles_of(span, tiling.size)) {
      for (int d : {X, Y, Z}) {
        if (tile.begin[d] == span.begin[d]) tile.begin[d] = wider.begin[d];
        if (tile.end[d] == span.end[d]) tile.end[d] = wider.end[d];
      }
      TileWork work(pass, plan.stored, tile, tiling.axis);
      if ((has_changed = send_aside(plan, pass, work))) break;
      if (!work.loads.empty() || !work.stores.empty()) works.push_back(std::move(work));
    }
    if (!has_changed) return works;
  }
}

std::shared_ptr<Plan> make_plan(const Pass& pass, const Design& design, const Tiling& tiling) {
  auto plan = std::make_shared<Plan>(Plan{pass.stored, std::vector<bool>(pass.fields.size()), {}});
  const std::vector<TileWork> works = work_of(*plan, pass, tiling);
  const Table table(pass);
  const size_t width = design.feeds.size();
  std::vector<std::uint16_t> commands;
  for (size_t first = 0, end = 0; first < works.size(); first = end) {
    Round& round = plan->rounds.emplace_back();
    while (end < works.size() && end - first < most_round_tiles) {
      double slowest = 0;
      const size_t next = std::min(end + width, works.size());
      for (size_t each = end; each < next; ++each)
        slowest = std::max(slowest, estimate(pass, works[each], tiling.slices).slowest);
      if (round.slowest + slowest > longest_launch_cycles) break;
      round.slowest += slowest;
      end = next;
    }
    if (end == first) return nullptr;
    for (size_t number = 0; number < std::min(width, end - first); ++number) {
      Column column(pass, table);
      column.goes_aside = plan->goes_aside;
      for (size_t each = first + number; each < end; each += width) {
        if (!column.add_tile(works[each], tiling.slices, design.chain_bytes / word_bytes)) return nullptr;
      }
      const auto queues = column.finish(nth(design.feeds, number), commands);
      if (!queues) return nullptr;
      round.queues.insert(round.queues.end(), queues->begin(), queues->end());
    }
  }
  if (commands.empty()) return plan;  // later loops overwrite all of its results
  plan->command_bytes = commands.size() * sizeof commands[0];
  plan->commands = {arena::allocate(plan->command_bytes), arena::release};
  if (!plan->commands) return nullptr;
  const Address first = address_of(plan->commands.get());
  arena::before_cpu({first, first + plan->command_bytes}, Touch::writes);
  std::copy(commands.begin(), commands.end(), reinterpret_cast<std::uint16_t*>(plan->commands.get()));
  return plan;
}

void describe(const Pass& pass, const Tiling& tiling, const Plan& plan) {
  const auto count = [](const auto& list, auto test) { return long(std::count_if(list.begin(), list.end(), test)); };
  size_t tasks = 0;
  for (const Round& round : plan.rounds) {
    for (const Queue& queue : round.queues) tasks += queue.tasks.size();
  }
  std::fprintf(stderr,
               "fortlift: a pass of %ld loops stores %ld of its %zu fields; tiles of %ld x %ld x %ld, in blocks of %ld "
               "slices; %zu DMA tasks; an estimate of %.0f cycles\n",
               count(pass.stages, [](const Stage& each) { return each.link && !each.earlier_parts; }),
               count(plan.stored, [](const Boxes& each) { return !each.empty(); }), pass.fields.size(),
               long(tiling.size[X]), long(tiling.size[Y]), long(tiling.size[Z]), long(tiling.slices), tasks,
               tiling.cycles);
}

struct Known {
  std::vector<Tiling> failed;  // in full, although their samples fitted
  std::optional<Tiling> best;
  std::shared_ptr<const Plan> plan;
};

Known& known(const Pass& pass, const Design& design) {
  static auto& passes = *new std::map<std::vector<Index>, Known>;
  std::vector<Index> signature = pass.signature();
  signature.push_back(design.chain_bytes);
  if (const auto found = passes.find(signature); found != passes.end()) return found->second;
  if (passes.size() >= most_remembered) passes.clear();
  return passes[std::move(signature)] = {{}, Search(pass, design).best({}), nullptr};
}

}  // namespace

std::optional<double> cycles_of(const Pass& pass, const Design& design) {
  const std::optional<Tiling>& best = known(pass, design).best;
  return best ? std::optional(best->cycles) : std::nullopt;
}

std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design) {
  Known& entry = known(pass, design);
  if (entry.plan || !entry.best) return entry.plan;
  if ((entry.plan = make_plan(pass, design, *entry.best))) {
    if (std::getenv("FORTLIFT_PASSES")) describe(pass, *entry.best, *entry.plan);
    return entry.plan;
  }
  entry.failed.push_back(*entry.best);
  entry.best = entry.failed.size() < most_tilings_tried ? Search(pass, design).best(entry.failed) : std::nullopt;
  return nullptr;
}

}  // namespace fortlift::aie::chain
