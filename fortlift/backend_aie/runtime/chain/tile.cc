#include "chain/tile.h"

#include <functional>
#include <numeric>

#include "arena.h"

namespace fortlift::aie::chain {
namespace {

using CoreBoxes = std::array<Box, tile_cores>;

// Along a row the last core takes the few elements that are left over. Across rows those would overfill its memory.
Index share_size(Index whole, int axis) { return axis == X ? whole / tile_cores : parts_of(whole, tile_cores); }

// Every element goes to one core. A box that fills most of a tile's rows is shared evenly.
CoreBoxes shares_of(const Box& box, const Box& tile, int axis) {
  const Box part = box & tile, whole = axis == X && 2 * part.size(X) >= tile.size(X) ? part : tile;
  const Index each = share_size(whole.size(axis), axis);
  CoreBoxes shares;
  for (int core = 0; core < tile_cores; ++core) {
    const Index begin = whole.begin[axis] + core * each;
    shares[core] = part & whole.with(axis, begin, core + 1 < tile_cores ? begin + each : whole.end[axis]);
  }
  return shares;
}

// Shares that are even but for the last one's remainder overlap instead, so that one DMA task serves them all.
void add_stores(std::vector<Convoy>& stores, int field, CoreBoxes shares, int axis) {
  const auto is_like = [&](const Box& box, const Box& other) {
    return !box.empty() && box.size(axis) == other.size(axis);
  };
  const Index remainder = shares.back().size(axis) - shares[0].size(axis);
  const bool overlap =
      axis == X && remainder > 0 && remainder < tile_cores &&
      std::all_of(shares.begin(), shares.end() - 1, [&](const Box& box) { return is_like(box, shares[0]); });
  for (int core = 0; overlap && core + 1 < tile_cores; ++core) shares[core].end[X] += remainder;
  for (int first = 0; first < tile_cores; ++first) {
    const Box model = shares[first];
    if (model.empty()) continue;
    Convoy& convoy = stores.emplace_back(Convoy{field, {}});
    for (int core = first; core < tile_cores; ++core) {
      if (is_like(shares[core], model)) std::swap(convoy.boxes[core], shares[core]);
    }
  }
}

bool is_within_reach(const Field& field, const Box& box) {
  const Index last = field.offset({box.end[X], box.end[Y] - 1, box.end[Z] - 1});
  return field.offset(box.begin) >= -arena::margin_words && last <= field.all_words() + arena::margin_words;
}

// Where the cores need much the same box, each at its own place, they all get the same.
void add_loads(std::vector<Convoy>& loads, const Field& field, int number, const std::array<Boxes, tile_cores>& needs,
               int axis, Index step) {
  Boxes common;
  for (int core = 0; core < tile_cores; ++core) {
    for (const Box& box : needs[core]) include(common, box.moved(axis, -core * step));
  }
  std::vector<Convoy> convoys(common.size(), Convoy{number, {}});
  for (int core = 0; core < tile_cores; ++core) {
    for (const Box& box : needs[core]) {
      const auto holds = [&](const Box& each) { return each.holds(box.moved(axis, -core * step)); };
      const auto found = std::find_if(common.begin(), common.end(), holds);
      const Box own = (axis == X ? *found : field.with_whole_rows(*found)).moved(axis, core * step);
      Convoy& convoy =
          is_within_reach(field, own) ? convoys[found - common.begin()] : loads.emplace_back(Convoy{number, {}});
      convoy.boxes[core] = is_within_reach(field, own) ? own : box;
    }
  }
  std::copy_if(convoys.begin(), convoys.end(), std::back_inserter(loads),
               [](auto& each) { return !each.any().empty(); });
}

// Follows a core's needs back through the stages.
class Needs {
 public:
  Needs(const Pass& pass, const std::vector<Box>& reduced)
      : computed(pass.stages.size()), read(pass.fields.size()), pass_(pass), reduced_(reduced) {}

  void add(int field, int stage, const Box& elements) {
    sources_.clear();
    pass_.find_sources(field, stage, elements, sources_);
    for (const Source& source : sources_) {
      source.stage == Source::memory ? include(read[source.which], source.box) : compute(source.stage, source.box);
    }
  }

  void follow() {
    for (int number = computed.size() - 1; number >= 0; --number) {
      const Stage& stage = pass_.stages[number];
      if (const Box& own = reduced_[number]; !own.empty()) {
        stage.counts_once() ? void(computed[number].insert(computed[number].begin(), own)) : compute(number, own);
      }
      for (const Box& iterations : computed[number]) {
        for (const Reference& each : stage.reads) add(each.field, number, each.elements(iterations));
      }
    }
  }

  std::vector<Boxes> computed, read;

 private:
  void compute(int stage, const Box& iterations) {
    const Box own = reduced_[stage] & iterations;
    if (own.empty() || !pass_.stages[stage].counts_once()) return include(computed[stage], iterations);
    iterations.around(own, [&](const Box& rest) { include(computed[stage], rest); });
  }

  const Pass& pass_;
  const std::vector<Box>& reduced_;
  std::vector<Source> sources_;
};

}  // namespace

const Box& Convoy::any() const {
  return *std::find_if(boxes.begin(), boxes.end() - 1, [](const Box& box) { return !box.empty(); });
}

TileWork::TileWork(const Pass& pass, const std::vector<Boxes>& stored, const Box& tile, int axis)
    : tile(tile), read(pass.fields.size()) {
  // A result leaves as soon as it is there, which frees its rows.
  std::vector<int> fields(pass.fields.size());
  std::iota(fields.begin(), fields.end(), 0);
  std::stable_sort(fields.begin(), fields.end(),
                   [&](int a, int b) { return pass.last_writer(a) < pass.last_writer(b); });
  for (const int field : fields) {
    for (const Box& box : stored[field]) {
      if (box.meets(tile)) add_stores(stores, field, shares_of(box, tile, axis), axis);
    }
  }
  for (const Stage& stage : pass.stages) {
    const bool has_share = stage.reduces() && stage.iterations.meets(tile);
    const CoreBoxes shares = has_share ? shares_of(stage.iterations, tile, axis) : CoreBoxes{};
    for (int core = 0; core < tile_cores; ++core) reduced[core].push_back(shares[core]);
  }

  std::vector<std::array<Boxes, tile_cores>> wanted(pass.fields.size());
  for (int core = 0; core < tile_cores; ++core) {
    Needs needs(pass, reduced[core]);
    for (const Convoy& store : stores) {
      if (!store.boxes[core].empty()) needs.add(store.field, pass.stages.size(), store.boxes[core]);
    }
    needs.follow();
    computed[core] = std::move(needs.computed);
    for (const int field : fields) {
      read[field].insert(read[field].end(), needs.read[field].begin(), needs.read[field].end());
      wanted[field][core] = std::move(needs.read[field]);
    }
  }
  for (const int field : fields)
    add_loads(loads, pass.fields[field], field, wanted[field], axis, share_size(tile.size(axis), axis));
}

bool TileWork::has_results() const {
  const auto reduces = [](const Boxes& own) { return !std::all_of(own.begin(), own.end(), std::mem_fn(&Box::empty)); };
  return !stores.empty() || std::any_of(reduced.begin(), reduced.end(), reduces);
}

}  // namespace fortlift::aie::chain
