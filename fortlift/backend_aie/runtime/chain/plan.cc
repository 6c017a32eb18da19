#include "chain/plan.h"

#include <future>

#include "arena.h"
#include "device.h"
#include "watchdog.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_round_tiles = 2048;
// The NPU's cycles for a pass that is worth a thread: for each that runs it, and for each that plans it.
constexpr double thread_cycles = 100'000, planning_thread_cycles = 500'000;

// The CPU takes the end of the outermost dimension that can be cut.
int dimension_to_cut(const Box& span) { return span.size(Z) > 1 ? Z : span.size(Y) > 1 ? Y : X; }

Index cpu_part(const CpuShare& share, Index whole) {
  if (!CpuShare::is_automatic()) return share.cpu_iterations(whole);
  // With no part at all, the CPU could never show that one slow run was an accident.
  return parts_of(whole * std::max<Index>(share.cpu_iterations(share_steps), 1), share_steps);
}

// As many bands as there were, or as the CPU has threads.
Boxes tiles_in(const Box& part, const Box& span, Tiling tiling, Index least_bands) {
  const Index bands = rounded_up(parts_of(span.size(Z), tiling.size[Z]), least_bands);
  if (part.size(Z) < span.size(Z) || least_bands > 1)
    tiling.size[Z] = rounded_up(parts_of(part.size(Z), bands), tiling.blocking.slices);
  return part.empty() ? Boxes() : tiles_of(part, tiling);
}

class PlanMaker {
 public:
  PlanMaker(const Pass& pass, const Design& design, const Tiling& tiling, Plan& plan)
      : pass_(pass), design_(design), tiling_(tiling), table_(pass), plan_(plan) {}

  // Nothing if a tile does not fit.
  std::optional<std::vector<std::uint16_t>> commands() {
    const Index threads = std::clamp<Index>(tiling_.cycles / thread_cycles, 1, omp_get_max_threads());
    std::vector<TileWork> on_npu, on_cpu;
    for (bool is_settled = false; !is_settled;) {
      const Box span = plan_.storage.span;
      const int d = dimension_to_cut(span);
      plan_.cut = {span.size(d), cpu_part(*plan_.share, span.size(d))};
      const Index cut = span.end[d] - plan_.cut.cpu_iterations;
      is_settled = find_work(tiles_in(span.with(d, span.begin[d], cut), span, tiling_, 1), on_npu) &&
                   find_work(tiles_in(span.with(d, cut, span.end[d]), span, tiling_, threads), on_cpu);
    }
    plan_.effort.estimate =
        tiling_.cycles * (1 - double(plan_.cut.cpu_iterations) / std::max<Index>(1, plan_.cut.iterations));
    plan_.effort.loaded.resize(pass_.fields.size());
    std::vector<double> slowest;
    for (const TileWork& work : on_npu) {
      const TileCycles cycles = Estimate(pass_, work, tiling_.blocking.slices).cycles(tiling_.blocking.slack);
      plan_.effort.add(work, cycles.parts);
      slowest.push_back(cycles.slowest);
    }
    for (const TileWork& work : on_cpu) plan_.effort.add(work, {});  // or its arrays would seem to stay on the chip
    const bool fits = add_rounds(plan_.npu, on_npu, slowest, design_.feeds.size()) &&
                      add_rounds(plan_.cpu, on_cpu, std::vector<double>(on_cpu.size()), threads);
    return fits ? std::optional(std::move(commands_)) : std::nullopt;
  }

 private:
  // False if a tile has changed what is stored, so that all must be found again.
  bool find_work(const Boxes& tiles, std::vector<TileWork>& works) {
    works.clear();
    for (const Box& tile : tiles) {
      TileWork work(pass_, plan_.storage.boxes, tile, tiling_.axis);
      if (plan_.storage.provide_for(pass_, work)) return false;
      if (work.has_results()) works.push_back(std::move(work));
    }
    return true;
  }

  bool add_rounds(Side& side, const std::vector<TileWork>& works, const std::vector<double>& slowest_of, size_t width) {
    note_footprint(side, works);
    for (size_t first = 0, end = 0; first < works.size(); first = end) {
      Round& round = side.rounds.emplace_back();
      while (end < works.size() && end - first < most_round_tiles) {
        const size_t next = std::min(end + width, works.size());
        const double slowest = *std::max_element(slowest_of.begin() + end, slowest_of.begin() + next);
        if (round.slowest + slowest > longest_launch_cycles) break;
        round.slowest += slowest;
        end = next;
      }
      if (end == first) return false;
      std::vector<std::future<std::optional<Column>>> columns;
      const auto how = tiling_.cycles > planning_thread_cycles ? std::launch::async : std::launch::deferred;
      for (size_t own = first; own < std::min(first + width, end); ++own)
        columns.push_back(std::async(how, [=, &works] { return column_for(works, own, end, width); }));
      for (size_t number = 0; number < columns.size(); ++number) {
        std::optional<Column> column = columns[number].get();
        const Feed& feed = nth(design_.feeds, number % design_.feeds.size());
        const auto queues = column ? column->finish(feed, commands_) : std::nullopt;
        if (!queues) return false;
        round.queues.insert(round.queues.end(), queues->begin(), queues->end());
      }
    }
    return true;
  }

  std::optional<Column> column_for(const std::vector<TileWork>& works, size_t first, size_t end, size_t step) const {
    Column column(pass_, plan_.storage, table_);
    for (size_t each = first; each < end; each += step) {
      if (!column.add_tile(works[each], tiling_.blocking, design_.chain_bytes / word_bytes)) return {};
    }
    return column;
  }

  void note_footprint(Side& side, const std::vector<TileWork>& works) const {
    side.read.resize(pass_.fields.size());
    side.stored.resize(pass_.fields.size());
    for (const TileWork& work : works) {
      for (size_t field = 0; field < side.read.size(); ++field) {
        const Box& whole = pass_.fields[field].box;
        for (const Box& box : work.read[field])
          include(side.read[field], whole.size(Z) > 1 ? whole.with(Z, box.begin[Z], box.end[Z]) : box);
      }
      for (const Convoy& store : work.stores) {
        for (const Box& box : store.boxes) side.stored[store.field] = side.stored[store.field] | box;
      }
    }
  }

  const Pass& pass_;
  const Design& design_;
  const Tiling& tiling_;
  const Table table_;
  Plan& plan_;
  std::vector<std::uint16_t> commands_;
};

}  // namespace

std::shared_ptr<Plan> make_plan(const Pass& pass, const Design& design, const Tiling& tiling,
                                std::shared_ptr<CpuShare> share) {
  auto plan = std::make_shared<Plan>(Plan{Storage(pass), {}, {}, {}, std::move(share)});
  const auto commands = PlanMaker(pass, design, tiling, *plan).commands();
  if (!commands) return nullptr;
  if (commands->empty()) return plan;  // later loops overwrite all of its results
  plan->command_bytes = commands->size() * sizeof(std::uint16_t);
  plan->commands = {arena::allocate(plan->command_bytes), arena::release};
  if (!plan->commands) return nullptr;
  const Address first = address_of(plan->commands.get());
  arena::before_cpu({first, first + plan->command_bytes}, Touch::writes);
  std::copy(commands->begin(), commands->end(), reinterpret_cast<std::uint16_t*>(plan->commands.get()));
  return plan;
}

}  // namespace fortlift::aie::chain
