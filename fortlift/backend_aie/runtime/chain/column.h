// The commands and transfers with which a column of cores works through its tiles.
#pragma once

#include "chain/script.h"
#include "chain/storage.h"
#include "chain/table.h"

namespace fortlift::aie::chain {

// A plan's transfers name these in place of XRT's buffers. Each field then has one to be read and one to be written.
enum Slot : int { filler_slot, commands_slot, table_slot, totals_slot, first_field_slot };
inline int slot_of(int field, bool is_store) { return first_field_slot + 2 * field + is_store; }

class Column {
 public:
  Column(const Pass& pass, const Storage& storage, const Table& table);

  // Rows are computed when a result needs them, and are kept until their last use.
  bool add_tile(const TileWork& work, Blocking blocking, Index scratch_words);
  // Adds its packets of commands, and gives its channel in and its channel out. Nothing if a command is too long.
  std::optional<std::array<Queue, 2>> finish(const Feed& feed, std::vector<std::uint16_t>& commands);

  // For the writer of a tile.
  using Moves = std::array<std::vector<Move>, tile_cores>;
  void exchange(bool to_device, const Moves& moves, std::vector<Transfer> transfers);
  const Pass& pass;
  const Storage& storage;
  const Table& table;
  std::array<Script, tile_cores> scripts;
  std::array<double, tile_cores> cycles{};  // an estimate, which keeps the columns' tasks in step

 private:
  struct Exchange {
    bool to_device;
    Index step;
    std::vector<Transfer> transfers;
  };
  std::vector<Exchange> exchanges_;
};

// An estimate for the slowest core.
double exchange_cycles(const Column::Moves& moves);

}  // namespace fortlift::aie::chain
