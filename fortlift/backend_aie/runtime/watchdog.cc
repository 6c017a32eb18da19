#include "watchdog.h"

#include <cstdlib>

#include "transfer.h"

namespace fortlift::aie {
namespace {

namespace rates = chip::rates;

constexpr double byte_cycles = (1 + 1.0 / rates::words_per_read_stall) / rates::stream_bytes;
// A run of adjacent bytes wastes at most one line of main memory, and what it takes to start the run.
constexpr double run_cycles = double(rates::dram_line_bytes + rates::dram_run_bytes) / rates::dram_bytes;

// The stride in bytes. A temporary has no memory yet, and is dense along its first axis.
Index stride_of(const Call& call, const Access& access, int axis) {
  const Variable& variable = call.variable(access);
  if (access.variable < call.nest.arguments) return std::abs(call.lattice(access, {axis}).stride[axis]);
  Index stride = variable.bytes;
  for (int each : variable.shape) {
    if (each == axis) return stride;
    stride *= call.extent(each);
  }
  return 0;
}

// Counts as if no transfers overlapped or shared a task. At an edge a window takes a second task, for its filler.
double packet_cycles(const Call& call, const Graph& graph, const Packet& packet, double least_bytes) {
  double bytes = 0, runs = 0, tasks = 0;
  for (const Window& window : packet) {
    const Index element = window.element_bytes;
    double elements = 1, run = 1, rows = 1;
    for (const Span& span : window.spans) {
      elements *= span.size;
      const int axis = nth(graph.dimensions, span.dimension).axis;
      // The host stages any other window in one piece.
      const Index stride = window.access.linear ? stride_of(call, window.access, axis) : element;
      if (&span == window.spans.end() - 1) {
        run = stride <= element ? span.size : 1;
      } else if (stride > longest_stride * word_bytes) {
        rows = elements;
      }
    }
    bytes += elements * element;
    runs += elements / run;
    tasks += rows + 1;
  }
  const double task_cycles = graph.schedule.overlaps() ? rates::task_gap : rates::first_task;
  return std::max(bytes, least_bytes) * byte_cycles + runs * run_cycles + tasks * task_cycles;
}

}  // namespace

double slowest_round_cycles(const Call& call, const Graph& graph, double workers, double chunks, double share) {
  const Design& design = *graph.design;
  const auto moving = [&](const List<Packet>& packets, double bytes) {
    double cycles = 0;
    for (const Packet& packet : packets) cycles += packet_cycles(call, graph, packet, bytes);
    return cycles;
  };
  // A product's panels each serve a whole row or column of cores, and there are no fewer columns than rows.
  const double copies = design.panels.rows ? design.feeds.size() : workers;
  const double step = moving(graph.in.per_step, design.in_bytes) + moving(graph.out.per_step, design.out_bytes);
  const double tile = moving(graph.in.per_tile, design.in_bytes) + moving(graph.out.per_tile, design.out_bytes) +
                      moving(graph.out.per_launch, design.out_bytes);
  const double turns = graph.schedule.forked ? 1 : std::min<double>(workers, design.feeds.size());
  return turns * (chunks * share * graph.slowest.step + graph.slowest.tile) + copies * chunks * step + workers * tile;
}

}  // namespace fortlift::aie
