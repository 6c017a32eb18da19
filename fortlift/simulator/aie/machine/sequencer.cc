#include "sequencer.h"

#include <utility>

#include "fortlift_chip.h"

namespace fortlift::simulator {
namespace {

// The encoding is that of MLIR-AIE's TxnEncoding.h, and the registers are those of its target model.
constexpr uint32_t kHeader = chip::rows << 24 | chip::generation << 16 | 0x0100;  // version 0.1
constexpr size_t kHeaderWords = 4;
enum Record : uint32_t { kWrite = 0, kBlockWrite = 1, kMaskedWrite = 3, kWait = 0x80, kPatch = 0x81 };

constexpr uint32_t kOffsetMask = 0xFFFFF;
constexpr uint32_t kDescriptorBase = 0x1D000;
constexpr uint32_t kDescriptorBytes = 0x20;
constexpr uint32_t kControlBase = 0x1D200;  // S2MM 0 and 1, then MM2S 0 and 1: a control and a queue register each
constexpr uint32_t kControlBytes = 0x20;
constexpr uint32_t kValid = 1u << 25;  // in a descriptor's last word, whose other bits chain descriptors and use locks

}  // namespace

Sequencer::Sequencer(std::shared_ptr<const Image> image, Usage& usage)
    : own_(image),
      array_(std::in_place, image, usage),
      usage_(usage),
      descriptors_(image->shim_columns * kDescriptors) {}

void Sequencer::launch(const uint32_t* words, size_t count, const std::vector<HostBuffer>& buffers, bool is_loaded) {
  if (count < kHeaderWords || words[0] != kHeader) {
    fail("the instruction stream does not start with ", chip::family,
         "'s header; was its buffer synced to the device?");
  }
  if (words[3] != count * kWordBytes) {
    fail("the instruction stream says ", words[3], " bytes, and has ", count * kWordBytes);
  }
  if ((words[1] & 0xFF) > array_->image().columns) {
    fail("the instruction stream is for ", words[1] & 0xFF, " columns, and the design has ", array_->image().columns);
  }
  if (!is_loaded && array_->image().id != own_->id) array_.emplace(own_, usage_);
  const bool has_other_code = array_->image().id != own_->id;
  loading_ = 0;
  buffers_ = &buffers;
  may_have_moved_ = has_waited_ = false;
  for (Descriptor& descriptor : descriptors_) descriptor.buffer = -1;
  const int64_t start = clock_, reconfiguration = is_loaded ? 0 : chip::rates::reconfiguration;
  usage_.overhead_cycles += reconfiguration + chip::rates::launch;
  trace::begin_launch(array_->image().name, clock_, reconfiguration, chip::rates::launch);

  size_t records = 0;
  for (size_t at = kHeaderWords; at < count; ++records) at += execute(words + at, count - at);
  if (records != words[2]) fail("the instruction stream says ", words[2], " records, and has ", records);
  loader_.require_idle("the launch ends");
  if (has_other_code && !loading_) {
    fail("the launch counts on the code of ", array_->image().name, ", which an earlier one loaded; the context's own ",
         own_->name, " comes back whenever the NPU has slept or served another context");
  }
  array_->finish_launch();

  wait_for_dram();
  if (static bool has_warned = false;
      clock_ - start > chip::rates::longest_launch && !std::exchange(has_warned, true)) {
    warn(text("launch too long: it takes ", clock_ - start, " cycles, and past ", chip::rates::longest_launch,
              " the driver's watchdog might reset the NPU"));
  }
  usage_.cycles += clock_ - start - loading_;
  usage_.loading_cycles += loading_;
  usage_.overhead_cycles += loading_;
  if (trace::is_recording) trace::end_launch(array_->image().name, clock_);
}

void Sequencer::advance(int64_t time, const char* what, const std::string& subject) {
  if (trace::is_recording) track_.slice(what, subject, clock_, time);
  clock_ = std::max(clock_, time);
}

void Sequencer::wait_for_dram() {
  advance(std::max(dram_[0].busy_until(), dram_[1].busy_until()), "stall: main memory is the limit");
}

// Returns the record's length in words.
size_t Sequencer::execute(const uint32_t* record, size_t words_left) {
  auto length = [&](size_t field, size_t least, size_t most) {
    size_t words = field < words_left && record[field] % kWordBytes == 0 ? record[field] / kWordBytes : 0;
    if (words < least || words > std::min(most, words_left)) {
      fail("a record of kind ", hex(record[0]), " in the instruction stream has the wrong length");
    }
    return words;
  };
  size_t words;
  switch (record[0]) {
    case kWrite:
      words = length(5, 6, 6);
      write(record[2], record[4], UINT32_MAX);
      return words;
    case kMaskedWrite:
      words = length(6, 7, 7);
      write(record[2], record[4], record[5]);
      return words;
    case kBlockWrite:
      words = length(3, 5, SIZE_MAX);
      write_block(record[2], record + 4, words - 4);
      return words;
    case kWait:
      words = length(1, 4, 4);
      wait(record[2], record[3]);
      return words;
    case kPatch:
      words = length(1, 12, 12);
      patch(record[6], record[8], record[10] | uint64_t{record[11]} << 32);
      return words;
    default: fail("the instruction stream has a record of the unknown kind ", hex(record[0]));
  }
}

Tile Sequencer::tile_at(uint32_t address) const {
  Tile tile{address >> 25, address >> 20 & 31};
  const Image& image = array_->image();
  if (tile.row >= chip::rows || tile.column >= (tile.row ? image.columns : image.shim_columns)) {
    fail(tile, ": the instruction stream addresses this tile, which the device does not have");
  }
  return tile;
}

Descriptor& Sequencer::descriptor_of(const Tile& shim, uint32_t id) {
  if (id >= kDescriptors) {
    fail(shim, ": too many descriptors: there is none with id ", id, "; a shim has ", kDescriptors);
  }
  return descriptors_[shim.column * kDescriptors + id];
}

Descriptor& Sequencer::descriptor_to_change(const Tile& shim, uint32_t offset) {
  if (shim.row != 0 || offset < kDescriptorBase || offset % kWordBytes) {
    fail(shim, ": the simulator does not model the register at ", hex(offset));
  }
  uint32_t id = (offset - kDescriptorBase) / kDescriptorBytes;
  Descriptor& descriptor = descriptor_of(shim, id);
  if (descriptor.tasks_in_flight) {
    fail(shim, ": descriptor ", id, " is reused in flight: no wait has made sure that its last transfer is over");
  }
  return descriptor;
}

Channel& Sequencer::channel(const Tile& shim, bool is_source, uint32_t number) const {
  Channel* found = array_->shim_channel(shim.column, is_source, number);
  if (!found || shim.row != 0) {
    fail(shim, ": no FIFO from or to the host uses ", is_source ? "MM2S" : "S2MM", " channel ", number);
  }
  return *found;
}

void Sequencer::write(uint32_t address, uint32_t value, uint32_t mask) {
  Tile tile = tile_at(address);
  uint32_t offset = address & kOffsetMask;
  if (tile.row != 0) {
    // Nothing orders this write against the cores, so they get as far ahead of it as they could on the chip.
    if (std::exchange(may_have_moved_, false)) array_->settle();
    if (loader_.takes(tile, offset)) {
      loader_.write(*array_, clock_ + unpaid_loading_, tile, offset, value, mask);
      unpaid_loading_ += chip::rates::register_write;
      finish_loading();
    } else {
      advance(clock_ + chip::rates::parameter_write, "write a parameter");
      array_->write_word(tile, offset, value, mask);
    }
  } else if (uint32_t control = offset - kControlBase; control < kControlBytes) {
    Channel& target = channel(tile, control & 0x10, control >> 3 & 1);
    if (control & 4) start_task(target, value & mask);  // The control register only says where tokens go.
  } else {
    Descriptor& descriptor = descriptor_to_change(tile, offset);
    uint32_t index = offset % kDescriptorBytes / kWordBytes;
    descriptor.words[index] = (descriptor.words[index] & ~mask) | (value & mask);
    if (index == 1) descriptor.buffer = -1;
    if (index == 6) descriptor.iteration = (descriptor.words[6] >> 26) % descriptor.iterations();
  }
}

void Sequencer::write_block(uint32_t address, const uint32_t* words, size_t count) {
  const Tile tile = tile_at(address);
  const uint32_t offset = address & kOffsetMask;
  if (loader_.takes(tile, offset)) {
    loader_.write_block(tile, offset, words, count);
    unpaid_loading_ += chip::rates::register_write + count * kWordBytes * chip::rates::block_write_kib / 1024;
    return;
  }
  if (tile.row == 0) descriptor_to_change(tile, offset);  // a block must start in one
  for (size_t i = 0; i < count; ++i) write(address + i * kWordBytes, words[i], UINT32_MAX);
}

// The FIFOs are empty, so a fresh array differs from the old one only in what the load has written.
void Sequencer::finish_loading() {
  const std::shared_ptr<const Image> image = loader_.take_image(array_->image());
  if (!image) return;
  advance(clock_ + unpaid_loading_, "load the code of ", image->name);
  loading_ += std::exchange(unpaid_loading_, 0);
  array_.emplace(image, usage_);
}

void Sequencer::patch(uint32_t address, uint32_t buffer, uint64_t offset) {
  Tile shim = tile_at(address);
  Descriptor& descriptor = descriptor_to_change(shim, address & kOffsetMask);
  if (address % kDescriptorBytes != kWordBytes) {
    fail(shim, ": a patch at ", hex(address), " misses the descriptor's address");
  }
  if (buffer >= buffers_->size()) {
    fail(shim, ": a transfer uses buffer ", buffer, ", and the launch has ", buffers_->size());
  }
  descriptor.buffer = buffer;
  descriptor.offset = offset;
}

void Sequencer::start_task(Channel& channel, uint32_t command) {
  loader_.require_idle("a transfer starts");
  const Tile& shim = channel.image->tile;
  uint32_t id = command & 0xFFFF, runs = (command >> 16 & 0x7FFF) + 1;
  Descriptor& descriptor = descriptor_of(shim, id);
  if (runs > 256) fail(shim, ": a task on ", channel.describe(), " runs ", runs, " times, and the most is 256");
  if (channel.tasks.size() == array_->image().queued_tasks) {
    fail(shim, ": too many queued tasks: ", channel.describe(), " already has ", channel.tasks.size(),
         " that no wait has seen the end of");
  }
  if (descriptor.words[7] != kValid || !descriptor.words[0]) {
    fail(shim, ": descriptor ", id, " is empty or not valid, or uses chaining or locks, which the simulator lacks");
  }
  if (descriptor.buffer < 0) fail(shim, ": the address of descriptor ", id, " was not patched in this launch");

  const HostBuffer& buffer = (*buffers_)[descriptor.buffer];
  bool starts_afresh = descriptor.iteration == 0 && descriptor.tasks_in_flight == 0;
  uint64_t iterations = starts_afresh ? std::min(runs, descriptor.iterations()) : descriptor.iterations();
  uint64_t span = (iterations - 1) * descriptor.iteration_bytes() + (descriptor.walk(nullptr).reach() + 1) * kWordBytes;
  if (descriptor.offset > buffer.bytes || span > buffer.bytes - descriptor.offset) {
    fail(shim, ": out-of-bounds access: a transfer on ", channel.describe(), " spans ", span, " bytes from byte ",
         descriptor.offset, " of buffer ", descriptor.buffer, ", which has ", buffer.bytes);
  }
  char* start = buffer.data + descriptor.offset;
  if (reinterpret_cast<uintptr_t>(start) % kWordBytes) {
    fail(shim, ": misaligned access: a transfer on ", channel.describe(), " starts at byte ", descriptor.offset);
  }

  int64_t gap = has_waited_ && !array_->has_tasks() ? chip::rates::first_task : chip::rates::task_gap;
  advance(clock_ + gap, "start a task for @", channel.stream->fifo());
  ++descriptor.tasks_in_flight;
  channel.tasks.push_back({&descriptor, start, runs, command >> 31 != 0, dram_[channel.is_source].add_task(clock_),
                           dram_bytes_per_word(descriptor.walk(nullptr).run())});
  may_have_moved_ = true;
}

void Sequencer::wait(uint32_t where, uint32_t which) {
  Tile shim{where >> 16 & 0xFF, where >> 8 & 0xFF};
  if ((which & 0xFFFFFF) != 0x10100) fail(shim, ": the simulator models waits for one tile at a time");
  Channel& awaited = channel(shim, where & 1, which >> 24);
  advance(array_->take_token(awaited), "wait for @", awaited.stream->fifo());
  wait_for_dram();
  has_waited_ = may_have_moved_ = true;
}

}  // namespace fortlift::simulator
