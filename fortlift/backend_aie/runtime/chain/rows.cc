#include "chain/rows.h"

#include "chain/estimate.h"
#include "chain/pacing.h"
#include "packing.h"

namespace fortlift::aie::chain {
namespace {

constexpr Index vector_words = chip::vector_bytes / word_bytes;
// A computed row has room at both ends for the boundary values beside it, so that a stencil need not copy the row.
constexpr Index fringe = vector_words, least_fringe = 2;

Index room_for(const Link& link, Index count) {
  return std::max(lanes_for(link, count), rounded_up(count + least_fringe, vector_words));
}

// Adjacent elements of a row in a core's memory.
struct Piece {
  Spot spot;
  Index first, count;  // among those that were asked for
  Index room_before, room_after;
};
using Pieces = std::vector<Piece>;

// A block of a convoy that has reached the cores.
struct Loaded {
  Cover cover;
  std::array<int, tile_cores> buffers;  // the first of each core's
  Index takes;                          // of the tile, up to its last packet
};

struct Load {
  const Convoy& convoy;
  Index slices;
  std::vector<std::optional<Loaded>> blocks;
};

std::vector<Transfer> transfers_of(const Convoy& block, const Cover& cover, const Box& packet, bool is_store) {
  const Index words = is_store ? out_words : in_words;
  std::vector<Transfer> transfers;
  Index filler = 0;
  const auto add_filler = [&] {
    const Index first = is_store ? scratch_words / 2 : 0;
    if (filler) transfers.push_back(Transfer::linear(filler_slot, first, std::exchange(filler, 0)));
  };
  for (int core = 0; core < tile_cores; ++core) {
    if (!block.boxes[core].empty()) {
      add_filler();
      transfers.push_back(cover.transfer(packet, core, slot_of(block.field, is_store)));
      filler -= packet.volume();
    }
    filler += words;
  }
  add_filler();
  // The cores of a whole convoy lie at even distances.
  if (packet.volume() < words || std::any_of(block.boxes.begin(), block.boxes.end(), std::mem_fn(&Box::empty)))
    return transfers;
  return {transfers[0].repeated(tile_cores, transfers[1].offset - transfers[0].offset)};
}

// A take, a call or some moves, before it is known what else must come first.
struct Pending {
  Index place;
  Event event;
};

class RowWriter {
 public:
  RowWriter(Column& column, const TileWork& work, Index slices)
      : column_(column), pass_(column.pass), work_(work), slices_(slices) {
    for (const Convoy& convoy : work.loads) {
      const Index own = block_slices(convoy, pass_.fields[convoy.field], slices, false);
      loads_.push_back({convoy, own, std::vector<std::optional<Loaded>>(parts_of(convoy.any().size(Z), own))});
    }
    for (int core = 0; core < tile_cores; ++core) {
      for (const Boxes& boxes : work.computed[core]) computed_[core].emplace_back(boxes.size());
    }
  }

  std::vector<Event> events() {
    std::vector<Index> stored(work_.stores.size());  // blocks of each
    for (Index z = work_.tile.begin[Z]; z < work_.tile.end[Z]; z += slices_) {
      for (size_t number = 0; number < stored.size(); ++number) {
        const Convoy& convoy = work_.stores[number];
        const Index own = block_slices(convoy, pass_.fields[convoy.field], slices_, true);
        for (Index& done = stored[number]; done * own < convoy.any().size(Z); ++done) {
          const Convoy block = block_of(convoy, done, own);
          if (std::min(block.any().end[Z], block.any().begin[Z] + own - slices_ + 1) > z + slices_) break;
          store(block);
        }
      }
      for (int stage = 0; stage < int(pass_.stages.size()); ++stage) reduce(stage, z);
    }
    return std::move(events_);
  }

 private:
  void reduce(int stage, Index z) {
    for (int core = 0; core < tile_cores; ++core) {
      const Box& own = work_.reduced[core][stage];
      const Boxes& boxes = work_.computed[core][stage];
      const Box due = own & own.with(Z, z, z + slices_);
      if (due.empty()) continue;
      const auto box = std::find_if(boxes.begin(), boxes.end(), [&](const Box& each) { return each.holds(own); });
      for (Index slice = due.begin[Z]; slice < due.end[Z]; ++slice) {
        for (Index y = due.begin[Y]; y < due.end[Y]; ++y) compute(core, stage, box - boxes.begin(), y, slice);
      }
    }
    order_pending();
  }

  // Each core's work follows the last take that it needs. If the first core worked between the takes that its rows lead
  // to, and the others after them all, they would wait for each other. If all worked after, all rows would wait at
  // once.
  void order_pending() {
    std::stable_sort(pending_.begin(), pending_.end(), [](auto& a, auto& b) { return a.place < b.place; });
    for (Pending& each : pending_) events_.push_back(std::move(each.event));
    pending_.clear();
  }

  void add_work(int core, double cycles, std::function<void()> write) {
    pending_.push_back({2 * needed_[core] + 1, {Event::work, core, cycles, std::move(write)}});
  }

  Event exchange(Event::Kind kind, Column::Moves moves, std::vector<Transfer> transfers) {
    const double cycles = exchange_cycles(moves);
    return {kind, 0, cycles, [&column = column_, kind, moves = std::move(moves), transfers = std::move(transfers)] {
              column.exchange(kind == Event::take, moves, transfers);
            }};
  }

  void store(const Convoy& block) {
    // The results may take the place of operands that are still to come.
    Index contested = -1;
    for (Load& load : loads_) {
      const Box& box = load.convoy.any();
      const Box same = box & box.with(Z, block.any().begin[Z], block.any().end[Z]);
      if (load.convoy.field != block.field || same.empty() || !overwrites(block, load.convoy)) continue;
      const bool races =
          !column_.storage.goes_aside[block.field] && overwrites(block, load.convoy, /*of_later_cores=*/true);
      for (Index z = same.begin[Z]; z < same.end[Z]; ++z) {
        const Index takes = fetch(load, z).takes;
        if (races) contested = std::max(contested, takes);
      }
    }
    const Cover cover(block, pass_.fields[block.field], true);
    for (Index number = 0; number < cover.packets(); ++number) {
      const Box packet = cover.packet(number);
      Column::Moves moves;
      for (int core = 0; core < tile_cores; ++core) {
        if (!block.boxes[core].empty()) moves[core] = gather(core, block, cover, packet);
      }
      // A core may give while the later ones' packets are still to be read. One more packet shows that they have been.
      if (contested == takes_) take({}, {Transfer::linear(filler_slot, 0, in_words).repeated(tile_cores, 0)});
      order_pending();
      events_.push_back(exchange(Event::give, std::move(moves), transfers_of(block, cover, packet, true)));
    }
  }

  static bool overwrites(const Convoy& store, const Convoy& load, bool of_later_cores = false) {
    for (int core = 0; core < tile_cores; ++core) {
      const auto is_hit = [&](const Box& box) { return box.meets(store.boxes[core]); };
      if (std::any_of(load.boxes.begin() + (of_later_cores ? core + 1 : 0), load.boxes.end(), is_hit)) return true;
    }
    return false;
  }

  void take(Column::Moves moves, std::vector<Transfer> transfers) {
    pending_.push_back({2 * ++takes_, exchange(Event::take, std::move(moves), std::move(transfers))});
  }

  std::vector<Move> gather(int core, const Convoy& block, const Cover& cover, const Box& packet) {
    const int words = pass_.fields[block.field].words;
    const Box& box = block.boxes[core];
    std::vector<Move> moves;
    for (Index done = 0; done < packet.volume();) {
      const Index run = done / packet.size(X), along = done % packet.size(X);
      const Triple at = cover.element(
          {packet.begin[X] + along, packet.begin[Y] + run % packet.size(Y), packet.begin[Z] + run / packet.size(Y)});
      const Index first = box.begin[X] + at[X], count = std::min(box.end[X] - first, (packet.size(X) - along) / words);
      const Box row = box.row(box.begin[Y] + at[Y], box.begin[Z] + at[Z]).with(X, first, first + count);
      for (const Piece& piece : pieces_of(core, block.field, pass_.stages.size(), row))
        moves.push_back({piece.count * words, piece.spot, {Spot::fixed, done + (piece.first - first) * words}});
      done += count * words;
    }
    return moves;
  }

  const Loaded& fetch(Load& load, Index z) {
    const Index number = (z - load.convoy.any().begin[Z]) / load.slices;
    if (load.blocks[number]) return *load.blocks[number];
    const Convoy block = block_of(load.convoy, number, load.slices);
    Loaded& loaded = load.blocks[number].emplace(Loaded{Cover(block, pass_.fields[block.field], false), {}, 0});
    const Triple reach = loaded.cover.reach();
    const Index planes = planes_in_a_buffer(reach);
    for (int core = 0; core < tile_cores; ++core) {
      for (Index plane = 0; plane < reach[Z]; plane += planes) {
        const int buffer = column_.scripts[core].add_buffer(reach[X] * reach[Y] * planes);
        if (plane == 0) loaded.buffers[core] = buffer;
      }
    }
    for (Index each = 0; each < loaded.cover.packets(); ++each) {
      const Box packet = loaded.cover.packet(each);
      Column::Moves moves;
      for (int core = 0; core < tile_cores; ++core) {
        if (!block.boxes[core].empty()) moves[core] = scatter(loaded, core, packet);
      }
      take(std::move(moves), transfers_of(block, loaded.cover, packet, false));
    }
    loaded.takes = takes_;
    return loaded;
  }

  // Large slices have a buffer each, so that one is freed while the next is still needed.
  static Index planes_in_a_buffer(const Triple& reach) { return reach[X] * reach[Y] < out_words ? reach[Z] : 1; }

  static Spot spot_of(const Loaded& loaded, int core, const Triple& place) {
    const Triple reach = loaded.cover.reach();
    const Index planes = planes_in_a_buffer(reach), run = place[Y] + reach[Y] * (place[Z] % planes);
    return {loaded.buffers[core] + int(place[Z] / planes), place[X] + reach[X] * run};
  }

  static std::vector<Move> scatter(const Loaded& loaded, int core, const Box& packet) {
    std::vector<Move> moves;
    for (Index run = 0; run < packet.rows(); ++run) {
      const Triple place{packet.begin[X], packet.begin[Y] + run % packet.size(Y),
                         packet.begin[Z] + run / packet.size(Y)};
      const Spot to = spot_of(loaded, core, place);
      if (!moves.empty() && moves.back().to + moves.back().words == to) {
        moves.back().words += packet.size(X);
      } else {
        moves.push_back({packet.size(X), {Spot::fixed, run * packet.size(X)}, to});
      }
    }
    return moves;
  }

  // The elements of a row as they are before the stage. Whatever they need is loaded and computed first.
  Pieces pieces_of(int core, int field, int stage, const Box& row) {
    const size_t first = sources_.size();
    pass_.find_sources(field, stage, row, sources_);
    Pieces pieces;
    for (size_t number = first; number < sources_.size(); ++number) {
      Source source = sources_[number];
      while (!source.box.empty()) {
        const Piece& piece = pieces.emplace_back(source.stage == Source::memory ? loaded_piece(core, source)
                                                                                : computed_piece(core, source));
        source.box.begin[X] += piece.count;
        source.first += piece.count;
      }
    }
    sources_.resize(first);
    return pieces;
  }

  // How many of the row's first elements a box has.
  static Index share_of(const Box& row, const Box& box) {
    const auto has_first = [&](int d) { return box.begin[d] <= row.begin[d] && row.begin[d] < box.end[d]; };
    return has_first(X) && has_first(Z) && has_first(Y) ? std::min(row.end[X], box.end[X]) - row.begin[X] : 0;
  }

  Piece loaded_piece(int core, const Source& source) {
    const Box& row = source.box;
    const auto share = [&](const Load& load) {
      return load.convoy.field == source.which ? share_of(row, load.convoy.boxes[core]) : 0;
    };
    Load& load = *std::max_element(loads_.begin(), loads_.end(), [&](auto& a, auto& b) { return share(a) < share(b); });
    if (!share(load)) fail("a chain needs a row that it does not load");
    const Box& box = load.convoy.boxes[core];
    const Loaded& loaded = fetch(load, row.begin[Z]);
    needed_[core] = std::max(needed_[core], loaded.takes);
    const Triple element{row.begin[X] - box.begin[X], row.begin[Y] - box.begin[Y],
                         (row.begin[Z] - box.begin[Z]) % load.slices};
    return {spot_of(loaded, core, loaded.cover.place(element)), source.first, share(load), 0, 0};
  }

  Piece computed_piece(int core, const Source& source) {
    const Box& row = source.box;
    const Boxes& boxes = work_.computed[core][source.stage];
    const auto has_less = [&](const Box& a, const Box& b) { return share_of(row, a) < share_of(row, b); };
    const auto box = std::max_element(boxes.begin(), boxes.end(), has_less);
    const Index count = box == boxes.end() ? 0 : share_of(row, *box);
    if (!count) fail("a chain needs a row that it does not compute");
    const int buffer = compute(core, source.stage, box - boxes.begin(), row.begin[Y], row.begin[Z]) + source.which;
    const int words = pass_.fields[pass_.stages[source.stage].writes[source.which].field].words;
    const Spot spot{buffer, words * (fringe + row.begin[X] - box->begin[X])};
    const Index after = room_for(*pass_.stages[source.stage].link, box->size(X)) - box->size(X);
    return {spot, source.first, count, row.begin[X] == box->begin[X] ? fringe : 0,
            row.begin[X] + count == box->end[X] ? after : 0};
  }

  // Gives the buffer of its first write. A box's rows are computed in order, which keeps the fewest operands waiting.
  int compute(int core, int stage, size_t which, Index y, Index z) {
    const Box& box = work_.computed[core][stage][which];
    std::vector<int>& done = computed_[core][stage][which];
    const Index height = box.size(Y), wanted = y - box.begin[Y] + (z - box.begin[Z]) * height;
    for (Index next = done.size(); next <= wanted; ++next)
      done.push_back(call(core, stage, which, box.row(box.begin[Y] + next % height, box.begin[Z] + next / height)));
    return done[wanted];
  }

  int call(int core, int number, size_t which, const Box& row) {
    const Stage& stage = pass_.stages[number];
    const Link& link = *stage.link;
    Script& script = column_.scripts[core];
    std::vector<Spot> operands = operands_of(core, number, row);
    int first_buffer = 0;
    for (const Reference& write : stage.writes) {
      const int words = pass_.fields[write.field].words;
      operands.push_back({script.add_buffer(words * (fringe + room_for(link, row.size(X)))), words * fringe});
      if (&write == &stage.writes[0]) first_buffer = operands.back().buffer;
    }
    const Table& table = column_.table;
    const Index totals = work_.counts(pass_, core, number, which) ? table.totals[number] : table.end_of_totals;
    for (size_t each = 0; each < link.reductions.size(); ++each)
      operands.push_back({Spot::fixed, Table::first + totals + Index(each) * Table::total_words});
    std::vector<Index> firsts;
    for (const Stage::Count& count : stage.counted)
      firsts.push_back(count.offset + (count.follows == Reference::constant ? 0 : row.begin[count.follows]));
    const Index scalars = Table::first + table.scalars[number];
    add_work(core, row_cycles(link, row.size(X)), [=, &script, &link, operands = std::move(operands)] {
      script.add_call(link.kernel, row.size(X), scalars, operands, firsts);
    });
    return first_buffer;
  }

  // Reads of one row that lies in several pieces, as it does at a boundary.
  struct Patchwork {
    int field;
    Box row;
    std::vector<size_t> reads;
    Pieces pieces;
  };

  std::vector<Spot> operands_of(int core, int number, const Box& iterations) {
    const std::vector<Reference>& reads = pass_.stages[number].reads;
    std::vector<Spot> spots;
    spots.reserve(reads.size() + pass_.stages[number].writes.size());
    std::vector<Patchwork> patchworks;
    for (const Reference& read : reads) {
      const Box row = read.elements(iterations);
      const Pieces pieces = pieces_of(core, read.field, number, row);
      spots.push_back(pieces[0].spot);
      if (pieces.size() == 1) continue;
      const auto shares = [&](const Patchwork& each) { return each.field == read.field && each.row.meets(row); };
      auto found = std::find_if(patchworks.begin(), patchworks.end(), shares);
      if (found == patchworks.end()) found = patchworks.insert(found, {read.field, row, {}, {}});
      found->row = found->row | row;
      found->reads.push_back(spots.size() - 1);
    }
    // All else is computed first, since other calls may use the same fringes.
    for (Patchwork& each : patchworks) each.pieces = pieces_of(core, each.field, number, each.row);
    std::vector<Move> moves;
    for (const Patchwork& each : patchworks) {
      const Spot start = assemble(core, each, moves);
      for (const size_t read : each.reads)
        spots[read] =
            start + (reads[read].elements(iterations).begin[X] - each.row.begin[X]) * pass_.fields[each.field].words;
    }
    Script& script = column_.scripts[core];
    if (!moves.empty())
      add_work(core, move_cycles(moves), [&script, moves] { script.add_moves(chip::commands::move, moves); });
    return spots;
  }

  Spot assemble(int core, const Patchwork& patchwork, std::vector<Move>& moves) {
    const int words = pass_.fields[patchwork.field].words;
    const Pieces& pieces = patchwork.pieces;
    const Piece& main =
        *std::max_element(pieces.begin(), pieces.end(), [](auto& a, auto& b) { return a.count < b.count; });
    const Index before = main.first - patchwork.row.begin[X], after = patchwork.row.size(X) - before - main.count;
    const bool has_room = before <= main.room_before && after <= main.room_after;
    const bool stays = has_room && std::none_of(moves.begin(), moves.end(),
                                                [&](const Move& each) { return each.to.buffer == main.spot.buffer; });
    // In a new buffer the longest piece is aligned.
    const Index gap = rounded_up(before, vector_words) - before;
    const Spot start = stays
                           ? main.spot + -before * words
                           : Spot{column_.scripts[core].add_buffer((gap + patchwork.row.size(X)) * words), gap * words};
    for (const Piece& piece : pieces) {
      const Spot to = start + (piece.first - patchwork.row.begin[X]) * words;
      if (!(to == piece.spot)) moves.push_back({piece.count * words, piece.spot, to});
    }
    return start;
  }

  Column& column_;
  const Pass& pass_;
  const TileWork& work_;
  const Index slices_;
  std::vector<Load> loads_;
  Index takes_ = 0;
  std::array<Index, tile_cores> needed_{};  // of those, by each core's work so far
  std::vector<Pending> pending_;
  std::vector<Event> events_;
  std::vector<Source> sources_;  // a stack, for the rows that are being found
  // For each core, stage, box and row, the first buffer of its results.
  std::array<std::vector<std::vector<std::vector<int>>>, tile_cores> computed_;
};

}  // namespace

void write_rows(Column& column, const TileWork& work, Blocking blocking) {
  const std::vector<Event> events = RowWriter(column, work, blocking.slices).events();
  for (const size_t number : paced_order(events, blocking.slack)) {
    const Event& event = events[number];
    event.write();
    if (event.kind == Event::work) column.cycles[event.core] += event.cycles;
  }
}

}  // namespace fortlift::aie::chain
