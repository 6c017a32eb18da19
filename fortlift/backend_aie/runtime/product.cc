#include "product.h"

#include <algorithm>
#include <cstddef>

#include "elements.h"
#include "npu.h"
#include "submit.h"

namespace fortlift::aie::product {
namespace {

enum Side { left, right };  // each is also the number of its own dimension, and of its shim channel
constexpr int along_k = 2;
constexpr Index lanes = chip::vector_bytes / sizeof(float);
constexpr Index block_depth = chip::product::depth, block_width = chip::product::width;

Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

// How the cores cover i or j. Tiles shrink where that gives more cores a share of as many rounds.
struct Cover {
  Cover(Index extent, Index cores, Index tile)
      : extent(extent),
        cores(cores),
        rounds(divide_up(extent, cores * tile)),
        size(rounds ? lanes * divide_up(extent, rounds * cores * lanes) : 0) {}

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

// Rounds to nearest, and to even from a half.
std::uint16_t to_bfloat16(float value) {
  const auto bits = load<std::uint32_t>(&value);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

class Launcher {
 public:
  Launcher(const Call& call, const Graph& graph)
      : graph_(graph),
        design_(*graph.design),
        panel_words_(words_for(design_.in_bytes)),
        rounds_(Rounds::within_a_launch(call, graph)),
        routes_(call, graph),
        scalars_(scalar_words(call, graph)) {}

  void run(Usage& usage) {
    const Index count = rounds_.count, each = rounds_in_a_launch();
    routes_.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    for (Index first = 0; first < count; first += each) launch(first, std::min(count, first + each), usage);
  }

 private:
  const Window& panel(Side side) const { return *nth(graph_.in.per_step, side).begin(); }

  // Converted panels lie in the staging buffer, after its scratch: all the left ones, and then all the right.
  Index converted_words(Side side) const {
    const Cover& cover = rounds_.covers[side];
    return design_.panels.bf16 ? divide_up(cover.extent, cover.size) * rounds_.chunks * panel_words_ : 0;
  }
  Index converted_offset(Side side, Index place, Index chunk) const {
    return scratch_words + (side == right ? converted_words(left) : 0) +
           (place * rounds_.chunks + chunk) * panel_words_;
  }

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
    packer.staging_words += converted_words(left) + converted_words(right);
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
    if (design_.panels.bf16) convert_panels(staging_of_at_least(packer.staging_words), usage);
    submit(routes_, packer, instructions, end == rounds_.count, usage);
  }

  // The channels are coupled, so each packet has a step of its own, in the order in which the cores need them.
  Index step(Index round, Index number) const { return round * (rounds_.chunks + 2) + number; }

  void pack_panels(Packer& packer, Channel& channel, Side side, Index round, Index core) const {
    const Index place = rounds_.place(side, round, core);
    Tile tile;
    const bool is_needed = rounds_.locate(tile, side, place) && rounds_.terms > 0;
    // A panel that DMA can reach is read whole, so that all of a round's make one task.
    const bool is_whole = routes_[panel(side)].is_direct();
    if (is_whole) tile.size[side] = nth(graph_.dimensions, side).tile;
    for (Index chunk = 0; chunk < rounds_.chunks; ++chunk) {
      if (is_needed && design_.panels.bf16) {
        channel.add(Transfer::linear(staging_buffer, converted_offset(side, place, chunk), panel_words_),
                    step(round, chunk));
        continue;
      }
      tile.origin[along_k] = chunk * rounds_.depth;
      tile.size[along_k] = is_whole ? rounds_.depth : std::min(rounds_.depth, rounds_.terms - tile.origin[along_k]);
      packer.add(channel, step(round, chunk), is_needed ? nth(graph_.in.per_step, side) : Packet{}, &tile);
    }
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

  // Once for all the launches, unless the staging buffer has had to grow.
  void convert_panels(xrt::bo& staging, Usage& usage) {
    if (staging.size() == converted_in_ || rounds_.terms == 0) return;
    converted_in_ = staging.size();
    const Index words = converted_words(left) + converted_words(right);
    count_staging(usage, [&] {
      for (const Side side : {left, right}) {
        Tile tile;
        for (Index place = 0; rounds_.locate(tile, side, place); ++place) {
          convert(side, tile, staging.map<std::uint16_t*>() + 2 * converted_offset(side, place, 0));
        }
      }
      return word_bytes * words;
    });
    npu::sync(staging, XCL_BO_SYNC_BO_TO_DEVICE, word_bytes * words, word_bytes * scratch_words);
  }

  // All the panels of one tile, as the blocks that fortlift_product.h describes, with zeros past the edges.
  void convert(Side side, const Tile& tile, std::uint16_t* to) const {
    const Route& route = routes_[panel(side)];
    const Access& access = route.window->access;
    const int bytes = routes_.call.variable(access).bytes;
    const Range mapped = routes_.call.mapped(access);
    const int own_axis = nth(graph_.dimensions, side).axis, k_axis = nth(graph_.dimensions, along_k).axis;
    const Index width = nth(graph_.dimensions, side).tile;
    std::fill_n(to, 2 * rounds_.chunks * panel_words_, 0);
    Coordinates at{};
    for (Index k = 0; k < rounds_.terms; ++k) {
      at[k_axis] = k;
      at[own_axis] = tile.origin[side];
      Address address = routes_.call.address(access, at);
      std::uint16_t* slab = to + k / block_depth * block_depth * width;
      for (Index n = 0; n < tile.size[side];
           ++n, ++at[own_axis], address = index::add(address, route.lattice.stride[own_axis])) {
        if (!access.linear) address = routes_.call.address(access, at);
        if (address < mapped.begin || address > mapped.end - bytes) continue;
        const Index across = n % block_width, down = k % block_depth;
        slab[(n - across) * block_depth + (side == left ? down * block_width + across : across * block_depth + down)] =
            to_bfloat16(load_real(pointer_to(address), bytes));
      }
    }
  }

  void write_parameters(Instructions& instructions, Index first, Index end) const {
    const Index height = rounds_.covers[right].cores;
    chip::ProductParameters block;
    block.kernel = graph_.kernel;
    block.first_round = first;
    block.rounds = end - first;
    block.rounds_along_i = rounds_.covers[left].rounds;
    block.chunks = rounds_.chunks;
    block.rows = height;
    for (const Side side : {left, right}) {
      const Cover& cover = rounds_.covers[side];
      block.size[side] = cover.size;
      block.stride[side] = cover.cores * cover.size;
      block.extent[side] = cover.extent;
    }
    block.extent[along_k] = rounds_.terms;
    for (Index number = 0; number < Index(design_.cores.size()); ++number) {
      block.row = number % height;
      block.first[left] = number / height * block.size[left];
      block.first[right] = block.row * block.size[right];
      const size_t bytes = offsetof(chip::ProductParameters, unused);
      instructions.write_parameters(nth(design_.cores, number), &block, bytes, scalars_);
    }
  }

  const Graph& graph_;
  const Design& design_;
  const Index panel_words_;
  const Rounds rounds_;
  const Routes routes_;
  const std::vector<std::int32_t> scalars_;
  size_t converted_in_ = 0;  // the size of the staging buffer that holds the converted panels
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
