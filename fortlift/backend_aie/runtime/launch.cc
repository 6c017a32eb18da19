#include "launch.h"

#include <algorithm>
#include <cstddef>

#include "grid.h"
#include "submit.h"

namespace fortlift::aie {
namespace {

// The pipelines behind a feed that has a tile all take packets, if only filler.
double round_cycles(const Call& call, const Graph& graph, const Grid& grid) {
  double workers = 0;
  for (const Feed& feed : graph.design->feeds) workers += workers < grid.tiles ? feed.pipelines : 0;
  return slowest_round_cycles(call, graph, workers, grid.chunks);
}

class Launcher {
 public:
  Launcher(const Call& call, const Graph& graph)
      : graph_(graph), grid_(call, graph), routes_(call, graph), scalars_(scalar_words(call, graph.scalars)) {}

  void run(Usage& usage) const {
    const Index tiles = grid_.tiles, each = rounds_in_a_launch() * pipelines(*graph_.design);
    for (Index first = 0; first < tiles; first += each) launch(first, std::min(tiles, first + each), usage);
  }

 private:
  Index rounds_in_a_launch() const {
    double windows = 1, staged = 1;
    for (const auto& [traffic, bytes] :
         {std::pair(graph_.in, graph_.design->in_bytes), {graph_.out, graph_.design->out_bytes}}) {
      for (const auto& [packets, times] : {std::pair(traffic.per_step, grid_.chunks), {traffic.per_tile, 1}}) {
        for (const Packet& packet : packets) {
          double share = 0;
          for (const Window& window : packet) share = std::max(share, routes_.staged_share(routes_[window]));
          windows += times * packet.size();
          staged += share * times * bytes;
        }
      }
    }
    const double workers = pipelines(*graph_.design);
    return std::max(1.0, std::min({longest_launch_cycles / round_cycles(routes_.call, graph_, grid_),
                                   launch_windows / (windows * workers), launch_staging_bytes / (staged * workers)}));
  }

  void launch(Index first, Index end, Usage& usage) const {
    Instructions instructions(graph_.design->columns);
    Packer packer(routes_);
    const std::vector<Share> shares = deal(graph_, first, end);
    for (const Share& share : shares) write_parameters(instructions, share);
    // Without a fork, each feed has the device to itself in turn.
    std::vector<std::vector<Channel>> turns(graph_.schedule.forked ? 1 : shares.size());
    for (const bool to_device : {true, false}) {
      for (size_t k = 0; k < shares.size(); ++k) {
        const Feed& feed = *shares[k].feed;
        std::vector<Channel>& turn = turns[k % turns.size()];
        pack(packer, turn.emplace_back(feed.shim, feed.channel, to_device, graph_.schedule.overlaps()), shares[k]);
      }
    }
    for (const std::vector<Channel>& turn : turns) {
      graph_.schedule.overlaps() ? instructions.run(turn) : instructions.run_blocking(turn, graph_.schedule.copies);
    }
    submit(routes_, packer, instructions, usage);
  }

  void write_parameters(Instructions& instructions, const Share& share) const {
    const int stages = graph_.design->stages, width = share.feed->pipelines;
    chip::PipelineParameters block;
    block.kernel = graph_.kernel;
    block.tile_stride = share.stride;
    block.end_tile = share.end;
    block.rounds = share.rounds();
    block.chunks = grid_.chunks;
    const size_t axes = graph_.dimensions.size();
    for (size_t d = 0; d < axes; ++d) block.extent[d] = grid_.extent(d);
    const size_t bytes = offsetof(chip::PipelineParameters, extent) + axes * sizeof *block.extent;
    for (int number = 0; number < width * stages; ++number) {
      block.first_tile = share.first + number / stages;
      instructions.write_parameters(share.cores[number], &block, bytes, scalars_);
    }
  }

  // The memory tile deals packets to its pipelines in turn, so each packet is sent for all of them before the next.
  void pack(Packer& packer, Channel& channel, const Share& share) const {
    const Traffic& traffic = channel.to_device ? graph_.in : graph_.out;
    const Index width = share.feed->pipelines, last_chunk = grid_.chunks - 1;
    std::vector<Tile> tiles;
    Index step = -1;
    const auto send = [&](const List<Packet>& packets, size_t working) {
      for (const Packet& packet : packets) {
        for (Index slot = 0; slot < width; ++slot)
          packer.add(channel, step, packet, size_t(slot) < working ? &tiles[slot] : nullptr);
      }
    };
    for (Index first = share.first; first < share.end; first += share.stride) {
      for (Index chunk = 0; chunk <= last_chunk; ++chunk) {
        ++step;
        tiles.clear();
        for (Index tile = first; tile < std::min(first + width, share.end); ++tile)
          tiles.push_back(grid_.tile(tile, chunk));
        if (channel.to_device && chunk == 0) send(traffic.per_tile, tiles.size());
        send(traffic.per_step, grid_.is_idle() ? 0 : tiles.size());
        if (!channel.to_device && chunk == last_chunk) send(traffic.per_tile, tiles.size());
      }
    }
    tiles.assign(width, Tile{});
    send(traffic.per_launch, share.end - share.first);
  }

  const Graph& graph_;
  const Grid grid_;
  const Routes routes_;
  const std::vector<std::int32_t> scalars_;
};

}  // namespace

bool fits_in_launches(const Call& call, const Graph& graph) {
  const Grid grid(call, graph);
  return grid.tiles == 0 || round_cycles(call, graph, grid) <= longest_launch_cycles;
}

void run_graph(const Call& call, const Graph& graph, Usage& usage) {
  if (Grid(call, graph).tiles > 0) Launcher(call, graph).run(usage);
}

}  // namespace fortlift::aie
