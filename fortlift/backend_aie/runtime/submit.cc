#include "submit.h"

#include <algorithm>

#include "elements.h"
#include "npu.h"

namespace fortlift::aie {

std::vector<std::int32_t> scalar_words(const Call& call, const List<Scalar>& scalars) {
  std::vector<std::int32_t> words;
  const Coordinates anywhere{};
  for (const Scalar& scalar : scalars) {
    if (scalar.value) {
      words.push_back(static_cast<std::int32_t>(scalar.value(call.variables(), anywhere.data())));
      continue;
    }
    const Variable& variable = call.variable(scalar.access);
    const size_t place = words.size();
    words.resize(place + words_for(variable.core_bytes));
    const Address address = call.address(scalar.access, anywhere);
    if (call.mapped(scalar.access).holds({address, index::add<Index>(address, variable.bytes)})) {
      touch(pointer_to(address), variable.bytes, Touch::reads);
      to_core(variable, pointer_to(address), &words[place]);
    }
  }
  return words;
}

xrt::bo& staging_of_at_least(Index words) {
  static xrt::bo& buffer = *new xrt::bo;
  if (!buffer || static_cast<Index>(buffer.size()) < word_bytes * words) {
    buffer = {};
    buffer = npu::make_buffer(word_bytes * (words + words / 2));
    // Otherwise the zeros of a new page, still in a cache, might land on results.
    npu::sync(buffer, XCL_BO_SYNC_BO_TO_DEVICE, buffer.size(), 0);
  }
  return buffer;
}

void submit(const Routes& routes, Packer& packer, const Instructions& instructions, Usage& usage) {
  std::vector<StagedWindow>& staged = packer.staged;
  const auto stores =
      std::find_if(staged.begin(), staged.end(), [](const StagedWindow& each) { return each.route->is_store; });
  const Index boundary = stores == staged.end() ? packer.staging_words : stores->offset;
  xrt::bo& staging = staging_of_at_least(packer.staging_words);
  const auto count_staged = [&](const StagedWindow& window, Index bytes) {
    usage.bytes_staged += bytes;
    if (bytes <= usage.most_staged_bytes) return;
    usage.most_staged_bytes = bytes;
    usage.most_staged = routes.call.variable(window.route->window->access).name;
  };
  for (auto each = staged.begin(); each != stores; ++each) {
    count_staged(*each, gather(routes, *each, staging.map<char*>()));
  }
  if (stores != staged.begin()) {
    const Index first = staged.front().offset;  // what lies before it may be the device's own work
    npu::sync(staging, XCL_BO_SYNC_BO_TO_DEVICE, word_bytes * (boundary - first), word_bytes * first);
  }

  std::vector<xrt::bo> buffers{staging};
  for (const arena::Chunk* chunk : routes.chunks) buffers.push_back(chunk->buffer);
  routes.before_launch();
  npu::run(*routes.graph.design, instructions.words(), buffers, usage);
  routes.after_launch();

  if (stores == staged.end()) return;
  npu::sync(staging, XCL_BO_SYNC_BO_FROM_DEVICE, word_bytes * (packer.staging_words - boundary), word_bytes * boundary);
  std::stable_sort(stores, staged.end(),
                   [](auto& a, auto& b) { return a.route->window->order < b.route->window->order; });
  for (auto each = stores; each != staged.end(); ++each) {
    count_staged(*each, scatter(routes, *each, staging.map<char*>()));
  }
}

}  // namespace fortlift::aie
