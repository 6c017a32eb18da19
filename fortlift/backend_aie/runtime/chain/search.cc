#include "chain/search.h"

#include <numeric>
#include <set>

#include "chain/column.h"
#include "chain/estimate.h"
#include "watchdog.h"

namespace fortlift::aie::chain {
namespace {

constexpr double pass_cycles = 20'000;  // to fill the streams, and to empty them
constexpr Index sample_blocks = 4;
// A core's share of a tile. The widths lie at and under those that fill packets, with and without a halo.
constexpr List<Index> widths = {1056, 1024, 1000, 780, 528, 512, 500, 390, 264, 256, 250, 170, 128, 84, 60};
constexpr List<Index> row_lengths = {1024, 512, 256, 128, 64}, heights = {24, 16, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1};

constexpr List<Index> slacks = {0, in_words, 2 * in_words, 4 * in_words};
constexpr double worth_slack = 0.98;  // of the cycles without that much

// Where fields lie far apart, most tiles would have nothing to do.
bool is_compact(const Pass& pass, const Box& span) {
  return std::any_of(pass.fields.begin(), pass.fields.end(), [&](const Field& field) {
    const auto is_near = [&](int d) { return span.size(d) <= 2 * field.box.size(d) + 64; };
    return is_near(X) && is_near(Y) && is_near(Z);
  });
}

// Sizes that cut the whole into equal parts, none much larger than one of the `limits`.
std::set<Index> even_sizes(Index whole, Index unit, List<Index> limits) {
  std::set<Index> sizes;
  for (const Index limit : limits) sizes.insert(rounded_up(parts_of(whole, parts_of(whole, limit * unit)), unit));
  return sizes;
}

class Search {
 public:
  Search(const Pass& pass, const Storage& storage, Index scratch_words)
      : pass_(pass), storage_(storage), span_(storage.span), table_(pass), scratch_words_(scratch_words) {}

  // From the fastest on.
  std::vector<Tiling> tilings() const {
    std::vector<Tiling> all;
    if (span_.size(Y) < 2 * tile_cores) {
      for (const Index x : even_sizes(span_.size(X), tile_cores, widths)) add(all, X, x, span_.size(Y));
    }
    if (span_.size(Y) >= tile_cores) {
      for (const Index x : even_sizes(span_.size(X), 1, row_lengths)) {
        for (const Index y : even_sizes(span_.size(Y), tile_cores, heights)) add(all, Y, x, y);
      }
    }
    std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.cycles < b.cycles; });
    return all;
  }

  // A few slices at two corners show it, since boundaries take the most.
  bool fits(const Tiling& tiling) const {
    const Triple size{tiling.size[X], tiling.size[Y], std::min(tiling.size[Z], sample_blocks * tiling.blocking.slices)};
    const Box first = first_tile(size), last = first.with(Z, span_.end[Z] - first.size(Z), span_.end[Z]);
    const auto has_room = [&](const Box& tile) {
      const TileWork work(pass_, storage_.boxes, tile, tiling.axis);
      return Column(pass_, storage_, table_).add_tile(work, tiling.blocking, scratch_words_);
    };
    return has_room(first) && has_room(last);
  }

 private:
  Box first_tile(const Triple& size) const {
    const Triple& at = span_.begin;
    return span_ & Box{at, {at[X] + size[X], at[Y] + size[Y], at[Z] + size[Z]}};
  }

  // It takes as few bands of slices as keep every column busy, and the watchdog quiet.
  void add(std::vector<Tiling>& all, int axis, Index x, Index y) const {
    const Index share = x * y / tile_cores, groups = parts_of(span_.size(X), x) * parts_of(span_.size(Y), y);
    if (share > scratch_words_ / 2) return;
    const bool has_leftover = axis == Y && span_.size(Y) % tile_cores;  // which every column should have a part of
    for (Index bands = chip::columns / (has_leftover ? 1 : std::gcd<Index>(groups, chip::columns));; bands *= 2) {
      const Index depth = parts_of(span_.size(Z), bands);
      const TileWork work(pass_, storage_.boxes, first_tile({x, y, depth}), axis);
      if (Estimate(pass_, work, 1).cycles(0).slowest > 0.8 * longest_launch_cycles && depth > 1) continue;
      for (Index slices = 1; slices == 1 || (slices < 2 * depth && slices * share <= 4 * in_words); slices *= 2) {
        const Index z = rounded_up(depth, slices), tiles = groups * parts_of(span_.size(Z), z);
        const Estimate estimate(pass_, work, slices);
        for (const Index slack : slacks) {
          const double cycles = estimate.cycles(slack).usual * z / depth * parts_of(tiles, chip::columns) + pass_cycles;
          if (!slack || cycles < worth_slack * all.back().cycles)
            all.push_back({axis, {x, y, z}, {slices, slack}, cycles});
        }
      }
      return;
    }
  }

  const Pass& pass_;
  const Storage& storage_;
  const Box span_;
  const Table table_;
  const Index scratch_words_;
};

}  // namespace

Boxes tiles_of(const Box& span, const Tiling& tiling) {
  const Triple& size = tiling.size;
  Boxes tiles;
  for (Index y = span.begin[Y], height; y < span.end[Y]; y += height) {
    // Uneven shares take many DMA tasks, so the rows that are left over get a tile of their own.
    height = std::min(size[Y], span.end[Y] - y);
    if (tiling.axis == Y && height > tile_cores) height -= height % tile_cores;
    for (Index x = span.begin[X]; x < span.end[X]; x += size[X]) {
      for (Index z = span.begin[Z]; z < span.end[Z]; z += size[Z])
        tiles.push_back(span & Box{{x, y, z}, {x + size[X], y + height, z + size[Z]}});
    }
  }
  return tiles;
}

std::optional<Tiling> best_tiling(const Pass& pass, Index scratch_words, std::vector<Tiling> too_large) {
  const Storage storage(pass);
  if (storage.span.empty()) return Tiling{X, {1, 1, 1}, {1, 0}, 0};
  if (!is_compact(pass, storage.span)) return {};
  const Search search(pass, storage, scratch_words);
  for (const Tiling& each : search.tilings()) {
    const auto is_smaller = [&](const Tiling& other) {
      return other.size[X] <= each.size[X] && other.size[Y] <= each.size[Y] &&
             other.blocking.slices <= each.blocking.slices && other.blocking.slack <= each.blocking.slack;
    };
    if (std::any_of(too_large.begin(), too_large.end(), is_smaller)) continue;
    if (search.fits(each)) return each;
    too_large.push_back(each);
  }
  return {};
}

}  // namespace fortlift::aie::chain
