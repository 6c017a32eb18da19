#include "grid.h"

namespace fortlift::aie {

std::vector<Share> deal(const Graph& graph, Index first, Index end) {
  const Design& design = *graph.design;
  const Index all = pipelines(design), full_rounds = (end - first) / all;
  Index left_over = (end - first) % all;
  std::vector<Share> shares;
  const Core* cores = design.cores.begin();
  for (const Feed& feed : design.feeds) {
    const Index extra = std::min<Index>(left_over, feed.pipelines), count = full_rounds * feed.pipelines + extra;
    if (count == 0) break;
    shares.push_back(graph.schedule.cyclic ? Share{&feed, cores, first, all, end}
                                           : Share{&feed, cores, first, feed.pipelines, first + count});
    first += graph.schedule.cyclic ? feed.pipelines : count;
    left_over -= extra;
    cores += feed.pipelines * design.stages;
  }
  return shares;
}

}  // namespace fortlift::aie
