#include "array.h"

#include <utility>

namespace fortlift::simulator {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kGuardBytes = 1024;  // between buffers, so that an overrun does not land in the next
constexpr uint64_t kStepsWithoutTraffic = uint64_t{1} << 24;

size_t pitch_for(size_t bytes) { return (bytes + kGuardBytes + 2 * kLineBytes) / kLineBytes * kLineBytes; }

// The last design's memory. A program may change designs at every launch, and fresh pages are slow.
std::vector<char>& spare_memory() {
  static auto* spare = new std::vector<char>;
  return *spare;
}

}  // namespace

Array::Array(std::shared_ptr<const Image> image, Usage& usage) : image_(std::move(image)), usage_(usage) {
  allocate();
  for (const StreamImage& stream : image_->streams) {
    actors_.push_back(&streams_.emplace_back(stream, rings_.data(), usage));
    for (Channel& channel : streams_.back().channels()) {
      if (channel.is_shim()) shim_channels_.push_back(&channel);
    }
  }
  for (const CoreImage& core : image_->cores) {
    actors_.push_back(&cores_.emplace_back(core, rings_.data(), buffers_.data(), usage));
  }
  settle();  // Cores do not wait for a launch.
}

Array::~Array() {
  if (memory_.size() > spare_memory().size()) memory_.swap(spare_memory());
}

void Array::allocate() {
  size_t bytes = kLineBytes, objects = 0;
  for (const BufferImage& buffer : image_->buffers) bytes += pitch_for(buffer.bytes);
  for (const RingImage& ring : image_->rings) {
    bytes += ring.depth * pitch_for(ring.bytes);
    objects += ring.depth;
  }
  memory_.swap(spare_memory());
  if (memory_.size() < bytes) memory_.assign(bytes, 0);
  stamps_.resize(objects);

  char* next = memory_.data() + -reinterpret_cast<uintptr_t>(memory_.data()) % kLineBytes;
  buffers_.reserve(image_->buffers.size());
  for (const BufferImage& buffer : image_->buffers) {
    char* start = next + buffer.address % kLineBytes;  // aligned as it is in the tile
    const std::string& initial = buffer.initial;
    if (initial.empty()) {
      poison(start, buffer.bytes);
    } else {
      fill(start, buffer.bytes, initial.data(), initial.size());
    }
    buffers_.push_back({&buffer, start, !initial.empty()});
    next += pitch_for(buffer.bytes);
  }
  int64_t* stamps = stamps_.data();
  rings_.reserve(image_->rings.size());
  for (const RingImage& ring : image_->rings) {  // An object is poisoned when it is first acquired.
    rings_.push_back({&ring, next, pitch_for(ring.bytes), stamps});
    next += ring.depth * pitch_for(ring.bytes);
    stamps += ring.depth;
  }
}

Channel* Array::shim_channel(uint32_t column, bool is_source, uint32_t number) const {
  for (Channel* channel : shim_channels_) {
    const PortImage& port = *channel->image;
    if (port.tile.column == column && channel->is_source == is_source && port.channel == number) return channel;
  }
  return nullptr;
}

const Core* Array::core_at(const Tile& tile) const {
  const auto found = std::find_if(cores_.begin(), cores_.end(), [&](const Core& core) { return core.tile() == tile; });
  return found == cores_.end() ? nullptr : &*found;
}

void Array::write_word(const Tile& tile, uint32_t address, uint32_t value, uint32_t mask) {
  for (Buffer& buffer : buffers_) {
    uint32_t offset = address - buffer.image->address;
    if (!(buffer.image->tile == tile) || offset >= buffer.image->bytes) continue;
    if (offset % kWordBytes || buffer.image->bytes - offset < kWordBytes) break;
    uint32_t word;
    std::memcpy(&word, buffer.memory + offset, sizeof word);
    word = (word & ~mask) | (value & mask);
    std::memcpy(buffer.memory + offset, &word, sizeof word);
    buffer.may_be_written = true;
    has_new_parameters_ = true;
    return;
  }
  fail(tile, ": out-of-bounds access: the instruction stream writes to ", hex(address),
       ", which is no word of a buffer");
}

void Array::wake_cores() {
  if (!std::exchange(has_new_parameters_, false)) return;
  for (Core& core : cores_) core.wake();
}

bool Array::step(Actor& actor) {
  if (++steps_ % kStepsWithoutTraffic == 0) {
    int64_t traffic = usage_.bytes_in + usage_.bytes_out;
    if (std::exchange(traffic_seen_, traffic) == traffic) {
      fail(image_->name, ": its cores pass objects among themselves without end, and none reaches a shim");
    }
  }
  return actor.step();
}

int64_t Array::take_token(Channel& channel) {
  wake_cores();
  auto demand = [&](Actor* actor) {
    if (!actor || actor->is_demanded) fail_deadlock(channel);
    actor->is_demanded = true;
    demanded_.push_back(actor);
  };
  while (channel.tokens.empty()) {
    if (demanded_.empty()) demand(channel.stream);
    Actor& actor = *demanded_.back();
    if (step(actor)) {
      actor.is_demanded = false;
      demanded_.pop_back();
    } else {
      demand(actor.awaited);
    }
  }
  int64_t time = channel.tokens.front();
  channel.tokens.erase(channel.tokens.begin());
  return time;
}

void Array::settle() {
  wake_cores();
  for (bool moved = true; moved;) {
    moved = false;
    for (Actor* actor : actors_) {
      while (step(*actor)) moved = true;
    }
  }
}

bool Array::has_tasks() const {
  return std::any_of(shim_channels_.begin(), shim_channels_.end(), [](Channel* c) { return !c->tasks.empty(); });
}

void Array::fail_deadlock(const Channel& channel) const {
  std::string chain;
  for (const Actor* actor : demanded_) chain += "; " + actor->describe_wait();
  for (const Stream& stream : streams_) {
    if (&stream == demanded_.back()) stream.check_whole_objects();
  }
  fail(channel.image->tile, ": deadlock: ", channel.describe(), " never issues the token that is waited for", chain);
}

void Array::finish_launch() {
  for (const Channel* channel : shim_channels_) {
    if (channel->is_source || channel->tasks.empty()) continue;
    fail(channel->image->tile, ": the launch ends without waiting for ", channel->describe());
  }
  settle();
  for (const Stream& stream : streams_) stream.check_whole_objects();
  for (const Channel* channel : shim_channels_) {
    const Tile& tile = channel->image->tile;
    if (!channel->tasks.empty()) {
      fail(tile, ": unbalanced FIFO: the launch ends with data still to send on ", channel->describe(), "; ",
           channel->stream->describe_wait());
    }
    if (!channel->tokens.empty()) {
      fail(tile, ": nothing waits for a token of ", channel->describe(),
           ", which would end the next launch's wait early");
    }
  }
  for (const Ring& ring : rings_) {
    if (ring.produced == ring.consumed) continue;
    fail(ring.image->tile, ": unbalanced FIFO: the launch leaves ", ring.produced - ring.consumed,
         " of the objects of @", ring.image->fifo, " behind");
  }
  traffic_seen_ = -1;
}

void Array::require_drained(const char* event) const {
  for (const Stream& stream : streams_) stream.check_whole_objects();
  for (const Channel* channel : shim_channels_) {
    if (channel->tasks.empty() && channel->tokens.empty()) continue;
    fail(channel->image->tile, ": ", event, " before a wait has seen the end of ", channel->describe());
  }
  for (const Ring& ring : rings_) {
    if (ring.produced != ring.consumed)
      fail(ring.image->tile, ": ", event, " while @", ring.image->fifo, " has objects");
  }
}

}  // namespace fortlift::simulator
