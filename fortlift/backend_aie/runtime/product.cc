#include "product.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "npu.h"
#include "submit.h"

namespace fortlift::aie::product {
namespace {

enum Side { left, right };  // each is also the number of its own dimension, and of its shim channel
constexpr int along_k = 2;
constexpr Index lanes = chip::vector_bytes / sizeof(float);
constexpr size_t parameter_bytes = offsetof(chip::ProductParameters, unused);
using chip::product::rounded_panels;

Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

// How the cores cover i or j. Tiles shrink where that gives more cores a share of as many rounds.
struct Cover {
  Cover(Index extent, Index cores, Index tile)
      : extent(extent),
        cores(cores),
        rounds(divide_up(extent, cores * tile)),
        size(rounds ? lanes * divide_up(extent, rounds * cores * lanes) : 0) {}

  Index tiles() const { return divide_up(extent, size); }

  Index extent, cores, rounds, size;
};

class Rounds {
 public:
  // Chooses the largest tiles whose sums end in time, or else the smallest.
  static Rounds within_a_launch(const Call& call, const Graph& graph) {
    Index tile[] = {nth(graph.dimensions, left).tile, nth(graph.dimensions, right).tile};
    for (;;) {
      const Rounds rounds(call, graph, tile);
      Index& larger = tile[tile[right] >= tile[left]];
      if (rounds.longest_cycles <= longest_launch_cycles || larger <= lanes) return rounds;
      larger -= lanes;
    }
  }

  Rounds(const Call& call, const Graph& graph, const Index (&tile)[2])
      : covers{{call.extent(nth(graph.dimensions, left).axis), Index(graph.design->feeds.size()), tile[left]},
               {call.extent(nth(graph.dimensions, right).axis), graph.design->panels.rows, tile[right]}},
        depth(nth(graph.dimensions, along_k).tile),
        terms(call.extent(nth(graph.dimensions, along_k).axis)),
        chunks(std::max<Index>(1, divide_up(terms, depth))),
        count(double(covers[left].rounds) * covers[right].rounds),
        longest_cycles(slowest_round_cycles(
            call, graph, graph.design->cores.size(), chunks,
            1.0 * sizeof(float) * covers[left].size * covers[right].size / graph.design->out_bytes)) {}

  const Cover covers[2];
  const Index depth, terms, chunks;  // with no terms there is still one step, which starts the round
  const double count, longest_cycles;

  // Counts the tiles along i or j.
  Index place(Side side, Index round, Index core) const {
    return (side == left ? round % covers[left].rounds : round / covers[left].rounds) * covers[side].cores + core;
  }

  // Returns false if the tile lies past the end.
  bool locate(Tile& tile, Side side, Index place) const {
    tile.origin[side] = place * covers[side].size;
    tile.size[side] = std::min(covers[side].size, covers[side].extent - tile.origin[side]);
    return tile.size[side] > 0;
  }
};

// Where the cores put the panels that they round to bfloat16. Those lie in the staging buffer after its scratch, in
// order along k, and the left ones first. Each column rounds one stretch of them, which is made up to whole rounds.
struct RoundedPanels {
  RoundedPanels(const Rounds& product, const Design& design)
      : chunks(product.chunks),
        lefts(product.covers[left].tiles() * chunks),
        count(design.panels.bf16 && product.terms > 0 ? lefts + product.covers[right].tiles() * chunks : 0),
        columns(design.feeds.size()),
        in_a_round(design.panels.rows * rounded_panels),
        rounds(divide_up(count, columns * in_a_round)),
        pitch(words_for(design.out_bytes) / rounded_panels) {}

  const Index chunks, lefts, count;
  const Index columns, in_a_round, rounds;  // a column takes so many panels in each of so many rounds
  const Index pitch;                        // in words

  Index number(Side side, Index place, Index chunk) const {
    return (side == left ? 0 : lefts) + place * chunks + chunk;
  }
  Index first(Index column, Index round) const { return (column * rounds + round) * in_a_round; }
  Index offset(Index number) const { return scratch_words + number * pitch; }
  Index end() const { return offset(first(columns, 0)); }
};

class Launcher {
 public:
  Launcher(const Call& call, const Graph& graph)
      : graph_(graph),
        design_(*graph.design),
        panel_words_(words_for(design_.in_bytes)),
        rounds_(Rounds::within_a_launch(call, graph)),
        rounded_(rounds_, design_),
        routes_(call, graph),
        scalars_(scalar_words(call, graph.scalars)) {}

  void run(Usage& usage) {
    const Index count = rounds_.count, each = rounds_in_a_launch();
    for (Index first = 0; first < count; first += each) launch(first, std::min(count, first + each), usage);
  }

 private:
  const Window& panel(Side side) const { return *nth(graph_.in.per_step, side).begin(); }

  Index rounds_in_a_launch() const {
    const double cores = design_.cores.size();
    double staged = 1;
    for (const Side side : {left, right}) {
      const bool is_gathered = !design_.panels.bf16 && !routes_[panel(side)].is_direct();
      staged += is_gathered * 1.0 * rounds_.covers[side].cores * rounds_.chunks * design_.in_bytes;
    }
    for (const List<Packet>& packets : {graph_.in.per_tile, graph_.out.per_tile}) {
      for (const Packet& packet : packets) {
        for (const Window& window : packet) staged += routes_.staged_share(routes_[window]) * cores * design_.out_bytes;
      }
    }
    const double windows = 2.0 * design_.feeds.size() * rounds_.chunks + 4 * cores;
    const double most = std::min(
        {longest_launch_cycles / rounds_.longest_cycles, launch_windows / windows, launch_staging_bytes / staged});
    return divide_up(rounds_.count, divide_up(rounds_.count, std::max(1.0, most)));
  }

  void launch(Index first, Index end, Usage& usage) {
    Instructions instructions(design_.columns);
    write_parameters(instructions, first, end);
    Packer packer(routes_);
    packer.staging_words = rounded_.end();
    std::vector<Channel> channels;
    for (const Side side : {left, right}) {
      for (Index core = 0; core < rounds_.covers[side].cores; ++core) {
        Channel& channel = channels.emplace_back(nth(design_.feeds, core).shim, side, true);
        for (Index round = first; round < end; ++round) {
          pack_panels(packer, channel, side, round, core);
          if (side == left) pack_tiles(packer, channel, graph_.in.per_tile, round, core);
        }
      }
    }
    for (Index column = 0; column < rounds_.covers[left].cores; ++column) {
      Channel& channel = channels.emplace_back(nth(design_.feeds, column).shim, 0, false);
      for (Index round = first; round < end; ++round) pack_tiles(packer, channel, graph_.out.per_tile, round, column);
    }
    instructions.run(channels);
    if (rounded_.count) round_operands(packer.staging_words, usage);
    submit(routes_, packer, instructions, usage);
  }

  // The channels are coupled, so each packet has a step of its own, in the order in which the cores need them.
  Index step(Index round, Index number) const { return round * (rounds_.chunks + 2) + number; }

  void pack_panels(Packer& packer, Channel& channel, Side side, Index round, Index core) const {
    const Index place = rounds_.place(side, round, core);
    const bool is_needed = place < rounds_.covers[side].tiles() && rounds_.terms > 0;
    for (Index chunk = 0; chunk < rounds_.chunks; ++chunk) {
      if (!is_needed) {
        packer.add(channel, step(round, chunk), Packet{}, nullptr);
      } else if (design_.panels.bf16) {
        const Index offset = rounded_.offset(rounded_.number(side, place, chunk));
        channel.add(Transfer::linear(staging_buffer, offset, panel_words_), step(round, chunk));
      } else {
        pack_floats(packer, channel, step(round, chunk), side, place, chunk);
      }
    }
  }

  // A panel that DMA can reach is read whole, so that all of a round's make one task.
  void pack_floats(Packer& packer, Channel& channel, Index step, Side side, Index place, Index chunk) const {
    const bool is_whole = routes_[panel(side)].is_direct();
    Tile tile;
    rounds_.locate(tile, side, place);
    if (is_whole) tile.size[side] = nth(graph_.dimensions, side).tile;
    tile.origin[along_k] = chunk * rounds_.depth;
    tile.size[along_k] = is_whole ? rounds_.depth : std::min(rounds_.depth, rounds_.terms - tile.origin[along_k]);
    packer.add(channel, step, nth(graph_.in.per_step, side), &tile);
  }

  // The results of a column's cores, or the operands that finish them.
  void pack_tiles(Packer& packer, Channel& channel, const List<Packet>& packets, Index round, Index column) const {
    for (const Packet& packet : packets) {
      for (Index core = 0; core < rounds_.covers[right].cores; ++core) {
        Tile tile;
        const bool exists = rounds_.locate(tile, left, rounds_.place(left, round, column)) &&
                            rounds_.locate(tile, right, rounds_.place(right, round, core));
        packer.add(channel, step(round, rounds_.chunks + !channel.to_device), packet, exists ? &tile : nullptr);
      }
    }
  }

  // Once for all the launches, unless the staging buffer has had to grow. The product's launch needs `words` of it.
  void round_operands(Index words, Usage& usage) {
    const Index panels = rounded_.columns * rounded_.in_a_round;
    const bool are_direct = routes_[panel(left)].is_direct() && routes_[panel(right)].is_direct();
    const Index staged_bytes = are_direct ? 0 : panels * routes_.bytes(panel(left));
    // No round of this is slower than one of the product in which each column has as many steps.
    const double cycles = slowest_round_cycles(routes_.call, graph_, design_.cores.size(), rounded_.in_a_round);
    const double most = std::min({1.0 * rounded_.rounds, longest_launch_cycles / cycles, 1.0 * launch_windows / panels,
                                  launch_staging_bytes / (staged_bytes + 1.0)});
    const Index each = std::max(1.0, most);
    // Filler may run on after a staged panel, in place of those that a round lacks.
    const Index own_words = rounded_.end() + each * words_for(staged_bytes);
    const size_t size = staging_of_at_least(std::max(words, own_words)).size();
    if (std::exchange(rounded_in_, size) == size) return;
    for (Index first = 0; first < rounded_.rounds; first += each) {
      launch_rounding(first, std::min(rounded_.rounds, first + each), usage);
    }
  }

  // The left streams alone can take all that main memory gives. A right one has only the filler that starts a round.
  void launch_rounding(Index first, Index end, Usage& usage) const {
    Instructions instructions(design_.columns);
    write_rounding_parameters(instructions, first, end);
    Packer packer(routes_);
    packer.staging_words = rounded_.end();
    std::vector<Channel> channels;
    const Index steps = rounded_.in_a_round;
    for (Index column = 0; column < rounded_.columns; ++column) {
      Channel& channel = channels.emplace_back(nth(design_.feeds, column).shim, left, true);
      for (Index step = first * steps; step < end * steps; ++step) {
        const Index number = rounded_.first(column, 0) + step;
        const Side side = number < rounded_.lefts ? left : right;
        const Index own = number - rounded_.number(side, 0, 0);
        if (number < rounded_.count) {
          pack_floats(packer, channel, step, side, own / rounds_.chunks, own % rounds_.chunks);
        } else {
          packer.add(channel, step, nth(graph_.in.per_step, side), nullptr);
        }
      }
    }
    for (Index row = 0; row < design_.panels.rows; ++row) {
      Channel& channel = channels.emplace_back(nth(design_.feeds, row).shim, right, true);
      for (Index round = first; round < end; ++round) packer.add(channel, round * steps, Packet{}, nullptr);
    }
    for (Index column = 0; column < rounded_.columns; ++column) {
      const Index begin = rounded_.offset(rounded_.first(column, first));
      const Index words = rounded_.offset(rounded_.first(column, end)) - begin;
      Channel& channel = channels.emplace_back(nth(design_.feeds, column).shim, 0, false);
      channel.add(Transfer::linear(staging_buffer, begin, words), end * steps);
    }
    instructions.run(channels);
    submit(routes_, packer, instructions, usage);
  }

  chip::ProductParameters common_parameters(Index first, Index end) const {
    chip::ProductParameters block{};
    block.kernel = graph_.kernel;
    block.first_round = first;
    block.rounds = end - first;
    block.chunks = rounds_.chunks;
    block.rows = design_.panels.rows;
    block.extent[along_k] = rounds_.terms;
    return block;
  }

  void write_rounding_parameters(Instructions& instructions, Index first, Index end) const {
    chip::ProductParameters block = common_parameters(first, end);
    block.left_panels = rounded_.lefts;
    block.stride[0] = rounded_.in_a_round;
    for (Index number = 0; number < Index(design_.cores.size()); ++number) {
      block.row = number % block.rows;
      block.first[0] = rounded_.first(number / block.rows, first) + block.row * rounded_panels;
      instructions.write_parameters(nth(design_.cores, number), &block, parameter_bytes, {});
    }
  }

  void write_parameters(Instructions& instructions, Index first, Index end) const {
    chip::ProductParameters block = common_parameters(first, end);
    block.rounds_along_i = rounds_.covers[left].rounds;
    for (const Side side : {left, right}) {
      const Cover& cover = rounds_.covers[side];
      block.size[side] = cover.size;
      block.stride[side] = cover.cores * cover.size;
      block.extent[side] = cover.extent;
    }
    for (Index number = 0; number < Index(design_.cores.size()); ++number) {
      block.row = number % block.rows;
      block.first[left] = number / block.rows * block.size[left];
      block.first[right] = block.row * block.size[right];
      instructions.write_parameters(nth(design_.cores, number), &block, parameter_bytes, scalars_);
    }
  }

  const Graph& graph_;
  const Design& design_;
  const Index panel_words_;
  const Rounds rounds_;
  const RoundedPanels rounded_;
  const Routes routes_;
  const std::vector<std::int32_t> scalars_;
  size_t rounded_in_ = 0;  // the size of the staging buffer that holds the rounded panels
};

}  // namespace

bool fits_in_launches(const Call& call, const Graph& graph) {
  const Rounds rounds = Rounds::within_a_launch(call, graph);
  return rounds.longest_cycles <= longest_launch_cycles && rounds.count < 0x7fff0000;
}

void run_graph(const Call& call, const Graph& graph, Usage& usage) {
  if (Rounds::within_a_launch(call, graph).count > 0) Launcher(call, graph).run(usage);
}

}  // namespace fortlift::aie::product
