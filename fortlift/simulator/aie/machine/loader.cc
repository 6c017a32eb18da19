#include "loader.h"

#include <algorithm>
#include <cstring>

namespace fortlift::simulator {
namespace {

// A core tile's registers, from aie-rt's xaiemlgbl_params.h.
namespace core_tile {
constexpr uint32_t kDescriptors = 0x1D000, kChannels = 0x1DE00, kLocks = 0x1F000, kProgram = 0x20000;
constexpr uint32_t kControl = 0x32000;
constexpr uint32_t kEnable = 1, kReset = 2;
}  // namespace core_tile

bool has_same_wiring(const Image& old, const Image& next) {
  const auto same_ring = [&](uint32_t first, uint32_t second) {
    const RingImage &a = old.rings[first], &b = next.rings[second];
    return a.depth == b.depth && a.bytes == b.bytes;
  };
  const auto same_dimension = [](Dimension a, Dimension b) { return a.size == b.size && a.stride == b.stride; };
  const auto all = [](const auto& a, const auto& b, const auto& same) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
  };
  const auto same_port = [&](const PortImage& a, const PortImage& b) {
    return a.tile == b.tile && a.channel == b.channel && all(a.rings, b.rings, same_ring) &&
           all(a.dimensions, b.dimensions, same_dimension);
  };
  const auto same_stream = [&](const StreamImage& a, const StreamImage& b) { return all(a.ports, b.ports, same_port); };
  const auto same_tile = [](const CoreImage& a, const CoreImage& b) { return a.tile == b.tile; };
  return old.columns == next.columns && all(old.streams, next.streams, same_stream) &&
         all(old.cores, next.cores, same_tile);
}

}  // namespace

bool Loader::takes(const Tile& tile, uint32_t offset) const {
  if (tile.row < chip::rows - chip::core_rows) return false;
  return offset >= core_tile::kDescriptors || cores_.count({tile.column, tile.row});
}

void Loader::stop(const Array& array, int64_t clock, const Tile& tile) {
  if (cores_.empty()) array.require_drained("a core is stopped");
  const Core* core = array.core_at(tile);
  if (!core) fail(tile, ": the instruction stream stops a core that the design does not use");
  if (!core->has_ended_by(clock)) {
    fail(tile, ": the core is stopped before it has reached aie.end; a wait for a lock might outlast the reset");
  }
  cores_[{tile.column, tile.row}].tile = tile;
}

Loader::StoppedCore& Loader::stopped(const Tile& tile, uint32_t offset) {
  const auto found = cores_.find({tile.column, tile.row});
  if (found == cores_.end() || found->second.is_enabled) {
    fail(tile, ": the instruction stream writes to ", hex(offset), " while the core is enabled");
  }
  return found->second;
}

void Loader::write(const Array& array, int64_t clock, const Tile& tile, uint32_t offset, uint32_t value,
                   uint32_t mask) {
  if (offset == core_tile::kControl) {
    const bool stops = mask & ((~value & core_tile::kEnable) | (value & core_tile::kReset));
    if (stops && !cores_.count({tile.column, tile.row})) stop(array, clock, tile);
    StoppedCore& core = stopped(tile, offset);
    control(core, value, mask);
    enabled_ += core.is_enabled;
  } else if (offset >= chip::core::memory_bytes) {
    set_up_dma(stopped(tile, offset), offset, value, mask);
  } else {
    require_idle("a parameter is written");
  }
}

void Loader::write_block(const Tile& tile, uint32_t offset, const uint32_t* words, size_t count) {
  StoppedCore& core = stopped(tile, offset);
  const std::string_view bytes(reinterpret_cast<const char*>(words), count * kWordBytes);
  if (offset == core_tile::kProgram) {
    if (bytes.size() > chip::program_bytes) fail(tile, ": out-of-bounds access: the code overflows program memory");
    core.program = bytes.substr(kWordBytes, words[0]);
    core.was_reset = false;
  } else if (offset + bytes.size() <= chip::core::memory_bytes) {
    core.data[offset] = bytes;
  } else {
    for (size_t k = 0; k < count; ++k) set_up_dma(core, offset + k * kWordBytes, words[k], UINT32_MAX);
  }
}

void Loader::control(StoppedCore& core, uint32_t value, uint32_t mask) {
  if (mask & core_tile::kReset) {
    core.was_reset |= core.is_held;
    core.is_held = value & core_tile::kReset;
  }
  if (!(value & mask & core_tile::kEnable)) return;
  if (!core.was_reset || core.is_held) fail(core.tile, ": the core is enabled, and no reset has followed its new code");
  core.is_enabled = true;
}

void Loader::set_up_dma(StoppedCore& core, uint32_t offset, uint32_t value, uint32_t mask) {
  const uint32_t channel_number = (offset - core_tile::kChannels) / 8, lock = (offset - core_tile::kLocks) / 0x10;
  const uint32_t descriptor = (offset - core_tile::kDescriptors) / 0x20;
  if (channel_number < core.channels.size() && offset % 8 == 0) {
    if (!(mask & core_tile::kReset)) return;
    DmaChannel& channel = core.channels[channel_number];
    channel.is_held = value & core_tile::kReset;
    if (channel.is_held) channel = {true, true, {}};
    return;
  }
  // An idle channel is in the middle of its ring of descriptors, and one that receives already holds a lock.
  const auto is_reset = [](const DmaChannel& channel) { return channel.was_reset; };
  const auto is_started = [](const DmaChannel& channel) { return channel.first_descriptor.has_value(); };
  const bool is_lock = lock < core.locks.size() && offset % 0x10 == 0;
  if (mask != UINT32_MAX || offset % kWordBytes ||
      !(is_lock || channel_number < core.channels.size() || descriptor < core.descriptors.size())) {
    fail(core.tile, ": the simulator does not model this write to the register at ", hex(offset));
  }
  if (!std::all_of(core.channels.begin(), core.channels.end(), is_reset)) {
    fail(core.tile, ": the instruction stream writes to ", hex(offset), " before it has reset the tile's DMA channels");
  }
  if (is_lock) {
    if (std::any_of(core.channels.begin(), core.channels.end(), is_started)) {
      fail(core.tile, ": lock ", lock, " is set after a DMA channel has started, which may have taken it");
    }
    core.locks[lock] = value;
  } else if (descriptor < core.descriptors.size()) {
    core.descriptors[descriptor][offset % 0x20 / kWordBytes] = value;
  } else {
    DmaChannel& channel = core.channels[channel_number];
    if (channel.is_held || is_started(channel)) {
      fail(core.tile, ": a task is given to a DMA channel that is held in reset, or already has an endless one");
    }
    channel.first_descriptor = value % core.descriptors.size();
  }
}

// The descriptors must go round the ring's objects, under locks which say that all are empty.
void Loader::check_channel(const StoppedCore& core, const PortImage& port, bool sends, const RingImage& ring) {
  const std::optional<uint32_t> first = core.channels[chip::core::channels * sends + port.channel].first_descriptor;
  if (!first) fail(core.tile, ": the DMA channel of @", ring.fifo, " is not started again after its reset");
  uint32_t next = *first;
  for (uint32_t turn = 1; turn <= ring.depth; ++turn) {
    const uint32_t length = core.descriptors[next][0] & 0x3FFF, last = core.descriptors[next][5];
    next = last >> 27 & 15;
    if (length * kWordBytes != ring.bytes || (last >> 25 & 3) != 3 || (next == *first) != (turn == ring.depth)) {
      fail(core.tile, ": the descriptors of @", ring.fifo, " do not go round its ", ring.depth, " objects");
    }
    const uint32_t acquired = last & 15, released = last >> 13 & 15;
    if (core.locks[sends ? released : acquired] != ring.depth || core.locks[sends ? acquired : released] != 0u) {
      fail(core.tile, ": the locks of @", ring.fifo, " are not set to their first values");
    }
  }
}

void Loader::check_buffer(const StoppedCore& core, const BufferImage& buffer) {
  const auto written = core.data.find(buffer.address);
  bool is_right = written != core.data.end() && written->second.size() >= buffer.bytes;
  for (size_t k = 0; is_right && k < buffer.bytes; ++k) {
    is_right = written->second[k] == buffer.initial[k % buffer.initial.size()];
  }
  if (!is_right) fail(core.tile, ": @", buffer.name, " is not given its first value, and holds what the old code left");
}

void Loader::require_idle(const char* action) const {
  if (!cores_.empty()) fail(cores_.begin()->second.tile, ": ", action, " before all the cores have their new code");
}

std::shared_ptr<const Image> Loader::take_image(const Image& old) {
  if (enabled_ < old.cores.size() || cores_.empty()) return nullptr;
  std::string bytes;
  for (const auto& [place, core] : cores_) {
    if (!core.program) fail(core.tile, ": the core is enabled with its old code");
    bytes += *core.program;
  }
  auto image = std::make_shared<const Image>(bytes.data(), bytes.size());
  if (!has_same_wiring(old, *image)) {
    fail(image->name, " cannot take over the cores of ", old.name, ", whose switches and memory tiles differ");
  }
  const auto core_at = [&](const Tile& tile) {
    const auto found = cores_.find({tile.column, tile.row});
    return found == cores_.end() ? nullptr : &found->second;
  };
  for (const StreamImage& stream : image->streams) {
    for (const PortImage& port : stream.ports) {
      if (const StoppedCore* core = core_at(port.tile)) {
        check_channel(*core, port, &port == &stream.ports[0], image->rings[port.rings[0]]);
      }
    }
  }
  for (const BufferImage& buffer : image->buffers) {
    if (const StoppedCore* core = core_at(buffer.tile); core && !buffer.initial.empty()) check_buffer(*core, buffer);
  }
  *this = {};
  return image;
}

}  // namespace fortlift::simulator
