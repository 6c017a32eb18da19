#include "instructions.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace fortlift::aie {
namespace {

using std::uint32_t;

enum Record : uint32_t { write_word = 0, write_block = 1, write_masked = 3, wait_token = 0x80, patch_address = 0x81 };

constexpr uint32_t header = chip::rows << 24 | chip::generation << 16 | 0x0100;  // version 0.1
constexpr uint32_t descriptors = 0x1D000, controls = 0x1D200;
constexpr uint32_t longest_burst = 2u << 30, cacheable = 2u << 24, valid = 1u << 25;
constexpr int queue_depth = chip::queued_tasks;
static_assert(2 * chip::shim::channels * queue_depth <= chip::shim::descriptors, "each queued task has a descriptor");

uint32_t register_at(int column, int row, uint32_t offset) { return column << 25 | row << 20 | offset; }

uint32_t stride_field(const Transfer::Dimension& dimension) {
  return dimension.size > 1 && dimension.stride > 0 ? dimension.stride - 1 : 0;
}

int descriptor_for(const Port& channel, size_t task) {
  return queue_depth * (2 * channel.number + !channel.to_device) + task % queue_depth;
}

}  // namespace

Instructions::Instructions(int columns) : words_{header, 1u << 8 | columns, 0, 16} {}

void Instructions::record(std::initializer_list<uint32_t> words) {
  words_.insert(words_.end(), words);
  words_[2] += 1;
  words_[3] += 4 * words.size();
}

void Instructions::write(int column, int row, uint32_t offset, uint32_t value) {
  record({write_word, 0, register_at(column, row, offset), 0, value, 24});
}

void Instructions::write_parameters(const Core& core, const void* block, size_t bytes,
                                    const std::vector<std::int32_t>& scalars) {
  const auto write_words = [&](uint32_t offset, const void* from, size_t count) {
    for (size_t k = 0; k < count; ++k) {
      write(core.column, core.row, core.parameters + offset + word_bytes * k, static_cast<const uint32_t*>(from)[k]);
    }
  };
  write_words(0, block, bytes / word_bytes);
  write_words(chip::parameter_bytes - chip::scalar_bytes, scalars.data(), scalars.size());
}

void Instructions::start(const Port& channel, const Task& task, int descriptor, bool token) {
  const auto& [inner, middle, outer, repeat] = task.dimensions;
  const bool linear = middle.size == 1 && outer.size == 1 && inner.stride == 1;
  const uint32_t length = inner.size * middle.size * outer.size;
  const uint32_t first = linear ? 0 : inner.size << 20 | stride_field(inner);
  const uint32_t second = linear ? 0 : middle.size << 20 | stride_field(middle);
  const uint32_t iteration = repeat.stride ? (repeat.size - 1) << 20 | stride_field(repeat) : 0;
  const uint32_t address = register_at(channel.shim, 0, descriptors + 0x20 * descriptor);
  record({write_block, 0, address, 48, length, 0, 0, first, longest_burst | second, cacheable | stride_field(outer),
          iteration, valid});
  record(
      {patch_address, 48, 0, 0, 0, 0, address + 4, 0, uint32_t(task.buffer), 0, uint32_t(word_bytes * task.offset), 0});

  const uint32_t control = controls + 0x10 * channel.to_device + 8 * channel.number;
  if (token) record({write_masked, 0, register_at(channel.shim, 0, control), 0, 15 << 8, 0x1F00, 28});
  write(channel.shim, 0, control + 4, descriptor | uint32_t(repeat.size - 1) << 16 | uint32_t(token) << 31);
}

void Instructions::wait(const Port& channel) {
  record({wait_token, 16, uint32_t(channel.to_device | channel.shim << 16),
          uint32_t(1 << 8 | 1 << 16 | channel.number << 24)});
}

// A wait blocks the whole stream, so the task waited for must need nothing that starts later. Each task therefore
// starts when the one that it replaces in the queue ends, taking steps in order, and a step's inputs before its
// outputs.
void Instructions::run(const std::vector<Queue>& channels) {
  std::vector<std::tuple<Index, bool, size_t, size_t, size_t>> order;  // step, outward, place in step, channel, task
  for (const Queue& channel : channels) {
    const std::vector<Task>& own = channel.tasks;
    Index previous = -2;
    for (size_t number = 0, place = 0; number < own.size(); ++number) {
      const Index step = number < queue_depth ? -1 : own[number - queue_depth].last_step;
      place = step == previous ? place + 1 : 0;
      previous = step;
      // At the start, the first task of every channel comes before any second one.
      const bool outward = !channel.to_device && step >= 0;
      order.emplace_back(step, outward, place, &channel - channels.data(), number);
    }
  }
  std::sort(order.begin(), order.end());
  for (const auto& [step, outward, place, which, number] : order) {
    const Queue& channel = channels[which];
    if (number >= queue_depth) wait(channel);
    start(channel, channel.tasks[number], descriptor_for(channel, number), true);
  }
  for (const Queue& channel : channels) {
    for (size_t left = std::min<size_t>(channel.tasks.size(), queue_depth); left > 0; --left) wait(channel);
  }
}

void Instructions::run(const std::vector<Channel>& channels) {
  std::vector<Queue> queues;
  for (const Channel& channel : channels) queues.push_back(channel.queue());
  run(queues);
}

void Instructions::run_blocking(const std::vector<Channel>& channels, const List<Copy>& copies) {
  std::vector<std::vector<Task>> tasks;
  Index last_step = 0;
  for (const Channel& channel : channels)
    last_step = std::max(last_step, tasks.emplace_back(channel.tasks()).back().last_step);
  std::vector<size_t> started(channels.size()), ended(channels.size());
  const auto copy = [&](bool to_device, Index step) {
    for (bool more = true; std::exchange(more, false);) {
      for (size_t k = 0; k < channels.size(); ++k) {
        if (channels[k].to_device != to_device || started[k] == tasks[k].size() ||
            tasks[k][started[k]].first_step > step)
          continue;
        for (; started[k] - ended[k] == queue_depth; ++ended[k]) wait(channels[k]);
        start(channels[k], tasks[k][started[k]], descriptor_for(channels[k], started[k]), true);
        ++started[k];
        more = true;
      }
    }
    for (size_t k = 0; k < channels.size(); ++k) {
      for (; ended[k] < started[k]; ++ended[k]) wait(channels[k]);
    }
  };
  Index first_step = 0;
  for (const Copy& each : copies) first_step = std::min<Index>(first_step, -each.ahead);
  for (Index step = first_step; step <= last_step; ++step) {
    for (const Copy& each : copies) copy(each.to_device, step + each.ahead);
  }
}

}  // namespace fortlift::aie
