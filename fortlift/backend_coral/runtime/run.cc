// Runs a loop's graphs. Operands go to DTCM if they all fit, else to external memory, else in several launches.
#include <exception>

#include "core.h"
#include "elements.h"
#include "fortlift_coral_chip.h"
#include "launch/guards.h"
#include "launch/rounds.h"
#include "windows.h"

namespace fortlift::coral {
namespace {

Index packed_bytes(const Window& window, const Coordinates& size) {
  return window.element_bytes * pitches(window, size).back();
}

Index packed_bytes(const Graph& graph, const Coordinates& size) {
  Index bytes = 0;
  for (const Window& window : graph.windows) bytes += packed_bytes(window, size);
  return bytes;
}

// Halves whichever axis saves most until a launch fits. Serial axes are cut from the outside in, to keep their order.
Coordinates launch_size(const Graph& graph, Coordinates size, Index room) {
  while (packed_bytes(graph, size) > room) {
    std::vector<int> axes(graph.parallel);
    for (int axis : graph.serial) {
      axes.push_back(axis);
      if (size[axis] > 1) break;
    }
    Coordinates best = size;
    for (int axis : axes) {
      Coordinates halved = size;
      halved[axis] = (size[axis] + 1) / 2;
      if (size[axis] > 1 && (best == size || packed_bytes(graph, halved) < packed_bytes(graph, best))) best = halved;
    }
    if (best == size) fail("one iteration of a loop needs more than Coral's external memory");
    size = best;
  }
  return size;
}

template <typename Block>
void append(std::vector<std::uint32_t>& request, const Block& block) {
  const auto* words = reinterpret_cast<const std::uint32_t*>(&block);
  request.insert(request.end(), words, words + sizeof block / sizeof *words);
}

class Launches {
 public:
  Launches(const Call& call, const Loop& loop, const Graph& graph, Usage& usage)
      : call_(call), graph_(graph), usage_(usage), core_(loop.device, graph, usage), axes_(graph.parallel) {
    axes_.insert(axes_.end(), graph.serial);
    for (int axis : axes_) full_[axis] = call.extent(axis);
    Place memory = core_.symbol("workspace");
    resident_ = packed_bytes(graph, full_) <= memory.bytes;
    if (!resident_) memory = core_.symbol("external_workspace");
    full_ = launch_size(graph, full_, memory.bytes);
    for (const Window& window : graph.windows) {
      addresses_.push_back(memory.address);
      memory.address += packed_bytes(window, full_);
    }
  }

  void run() {
    Box box;
    do {
      for (int axis : axes_) box.size[axis] = index::min(full_[axis], call_.extent(axis) - box.start[axis]);
      launch(box);
    } while (advance(box));
    // Every read sees memory as it was before the graph, and the stores then happen in order.
    for (const Window& window : graph_.windows) {
      for (const Result& result : results_) {
        if (result.window == &window) unpack(call_, window, result.box, result.packed.data(), usage_);
      }
    }
  }

 private:
  struct Result {
    const Window* window;
    Box box;
    std::vector<char> packed;
  };

  bool advance(Box& box) const {
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      if ((box.start[*axis] += full_[*axis]) < call_.extent(*axis)) return true;
      box.start[*axis] = 0;
    }
    return false;
  }

  void launch(const Box& box) {
    bool first = true, last = true, empty = false;
    for (int axis : graph_.serial) {
      first &= box.start[axis] == 0;
      last &= box.start[axis] + box.size[axis] == call_.extent(axis);
      empty |= box.size[axis] == 0;
    }
    std::vector<std::uint32_t> request = scalars();
    append(request, fl_flags{.resident = resident_ || empty, .first = first, .last = last});
    for (int axis : axes_) append(request, fl_range{.start = int(box.start[axis]), .extent = int(box.size[axis])});
    for (size_t number = 0; number < addresses_.size(); ++number) {
      const Window& window = nth(graph_.windows, number);
      const std::vector<Index> pitch = pitches(window, box.size);
      request.push_back(addresses_[number]);
      for (size_t d = 1; d < window.spans.size(); ++d) request.push_back(pitch[d]);
      if (window.role != Role::result && window.role != Role::state) send(window, box, addresses_[number]);
    }
    core_.write(core_.symbol("request").address, request.data(), 4 * request.size());
    core_.launch();
    for (size_t number = 0; number < addresses_.size(); ++number) {
      const Window& window = nth(graph_.windows, number);
      const bool is_written = window.role != Role::operand && window.role != Role::state;
      if (is_written && (last || !window.at_the_end)) receive(window, box, addresses_[number]);
    }
  }

  std::vector<std::uint32_t> scalars() const {
    std::vector<std::uint32_t> words;
    for (const Scalar& scalar : graph_.scalars) {
      const Coordinates origin{};
      const size_t place = words.size();
      if (scalar.value) {
        words.push_back(scalar.value(call_.variables(), origin.data()));
        continue;
      }
      const Variable& variable = call_.variable(scalar.access);
      words.resize(place + variable.core_bytes / sizeof words[0]);
      const Address address = call_.address(scalar.access, origin);
      const bool is_mapped = call_.mapped(scalar.access).holds({address, index::add<Index>(address, variable.bytes)});
      if (is_mapped) to_core(variable, pointer_to(address), &words[place]);
    }
    usage_.bytes_in += 4 * words.size();
    return words;
  }

  void send(const Window& window, const Box& box, std::uint32_t address) {
    if (payload(window, box.size) == 0) return;
    std::vector<char> packed(packed_bytes(window, box.size));
    pack(call_, window, box, packed.data(), usage_);
    core_.write(address, packed.data(), packed.size());
    usage_.bytes_in += payload(window, box.size);
  }

  void receive(const Window& window, const Box& box, std::uint32_t address) {
    if (payload(window, box.size) == 0) return;
    std::vector<char> packed(packed_bytes(window, box.size));
    core_.read(address, packed.data(), packed.size());
    usage_.bytes_out += payload(window, box.size);
    if (window.role == Role::total) {  // the next launch goes on from it
      unpack(call_, window, box, packed.data(), usage_);
    } else {
      results_.push_back({&window, box, std::move(packed)});
    }
  }

  const Call& call_;
  const Graph& graph_;
  Usage& usage_;
  Core core_;
  std::vector<int> axes_;
  Coordinates full_{};  // the size of a launch that is not at an edge
  bool resident_;
  std::vector<std::uint32_t> addresses_;
  std::vector<Result> results_;
};

bool has_points(const Call& call, const Graph& graph) {
  for (int axis : graph.parallel) {
    if (call.extent(axis) == 0) return false;
  }
  return true;
}

}  // namespace

const char* run(const Loop& loop, const Argument* arguments, Usage* usage) try {
  if (usage->must_defer) return not_deferred;
  if (usage->only_estimates)
    return "nothing is known of the CPU beside Coral, so only --require-offload sends it there";
  usage->simulated = true;
  static std::string& reason = *new std::string;
  for (int number = 0; number < loop.nest.arguments; ++number) touch(arguments[number], Touch::writes);  // by the host
  Call call(loop.nest, arguments);
  reason = objection(call);
  if (!reason.empty()) return reason.c_str();
  call.report_extents(*usage);
  call.allocate_temporaries();
  for_each_run(call, loop.graphs.size(), [&](int number) {
    const Graph& graph = nth(loop.graphs, number);
    if (has_points(call, graph)) Launches(call, loop, graph, *usage).run();
  });
  return nullptr;
} catch (const std::exception& fault) {
  fail("the NPU could not run a loop: %s", fault.what());
}

}  // namespace fortlift::coral
