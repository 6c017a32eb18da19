#include "stream.h"

#include <utility>

#include "fortlift_chip.h"

namespace fortlift::simulator {

Walk Descriptor::walk(char* start) const {
  Walk result(start, words[0]);
  for (int d = 0; d < 3; ++d) {
    uint32_t size = d < 2 ? words[3 + d] >> 20 & 1023 : 0;
    result.set_dimension(d, size ? size : Walk::kEndless, (words[3 + d] & 0xFFFFF) + 1);
  }
  return result;
}

std::string Channel::describe() const {
  return text(is_source ? "MM2S" : "S2MM", " channel ", image->channel, " (@", stream->fifo(), ")");
}

Stream::Stream(const StreamImage& image, Ring* rings, Usage& usage) : image_(image), rings_(rings), usage_(usage) {
  channels_.reserve(image.ports.size());
  for (const PortImage& port : image.ports) {
    bool is_source = channels_.empty();
    trace::Track track(port.tile, text(is_source ? "MM2S " : "S2MM ", port.channel));
    channels_.push_back({&port, this, is_source, std::move(track)});
    for (uint32_t ring : port.rings) (is_source ? rings[ring].consumer : rings[ring].producer) = this;
  }
}

// A stream has no storage to speak of, so words move only when the source and every target are ready.
bool Stream::step() {
  uint64_t words = UINT64_MAX;
  int64_t start = clock_;
  for (Channel& channel : channels_) {
    if (!channel.walk.left() && !open(channel)) {
      blocked_ = &channel;
      awaited = channel.is_shim() ? nullptr : ring(channel).partner(!channel.is_source);
      return false;
    }
    words = std::min(words, channel.walk.left());
    start = std::max(start, channel.ready_at);
  }
  move(words);
  int64_t stalls = (words_moved_ % chip::rates::words_per_read_stall + words) / chip::rates::words_per_read_stall;
  int64_t cycles = (words * kWordBytes + chip::rates::stream_bytes - 1) / chip::rates::stream_bytes;
  int64_t idle_since = std::exchange(clock_, start + cycles + (channels_[0].is_shim() ? stalls : 0));
  words_moved_ += words;
  if (trace::is_recording) record(idle_since, start);
  for (Channel& channel : channels_) {
    if (channel.is_shim()) {
      (channel.is_source ? usage_.bytes_in : usage_.bytes_out) += words * kWordBytes;
      channel.tasks.front().demand->bytes += words * channel.tasks.front().dram_bytes_per_word;
    }
    if (!channel.walk.left()) close(channel);
  }
  return true;
}

// The end that was ready last is the one that held the others up.
void Stream::record(int64_t idle_since, int64_t start) {
  const char* cause = "";
  for (const Channel& channel : channels_) {
    if (channel.ready_at != start) continue;
    cause = channel.is_source ? "stall: no data in @" : "stall: no room in @";
    if (channel.is_shim()) cause = "stall: no task for @";
  }
  for (Channel& channel : channels_) {
    channel.track.slice(cause, fifo(), idle_since, start);
    channel.track.slice("@", fifo(), start, clock_);
  }
}

bool Stream::open(Channel& channel) {
  if (channel.is_shim()) {
    if (channel.tasks.empty()) return false;
    const Task& task = channel.tasks.front();
    Descriptor& descriptor = *task.descriptor;
    channel.walk = descriptor.walk(task.start + descriptor.iteration * descriptor.iteration_bytes());
    descriptor.iteration = (descriptor.iteration + 1) % descriptor.iterations();
    channel.ready_at =
        task.demand->queued_at + (channel.is_source ? chip::rates::read_latency : chip::rates::write_latency);
    return true;
  }
  Ring& served = ring(channel);
  bool produces = !channel.is_source;
  if (!served.available(produces)) return false;
  uint64_t serial = served.count(produces);
  channel.walk = Walk(served.object(serial), served.image->bytes / kWordBytes);
  channel.ready_at = served.stamp(serial);
  const std::vector<Dimension>& dimensions = channel.image->dimensions;
  for (size_t d = 0; d < dimensions.size(); ++d) {
    channel.walk.set_dimension(d, d + 1 < dimensions.size() ? dimensions[d].size : Walk::kEndless,
                               dimensions[d].stride);
  }
  // Only a re-layout can leave part of a buffer unwritten.
  if (produces && !dimensions.empty() && serial < served.image->depth) {
    poison(served.object(serial), served.image->bytes);
  }
  return true;
}

void Stream::close(Channel& channel) {
  if (!channel.is_shim()) {
    Ring& served = ring(channel);
    served.stamp(served.count(!channel.is_source)++) = clock_;
    if (++channel.turn == channel.image->rings.size()) channel.turn = 0;
  } else if (Task& task = channel.tasks.front(); --task.runs_left == 0) {
    --task.descriptor->tasks_in_flight;
    task.demand->is_complete = true;
    if (task.issues_token) channel.tokens.push_back(clock_);
    channel.tasks.erase(channel.tasks.begin());
  }
}

void Stream::move(uint64_t words) {
  Walk& source = channels_[0].walk;
  const char* data = source.take_if_contiguous(words);
  if (!data) {
    if (char* target = channels_.size() == 2 ? channels_[1].walk.take_if_contiguous(words) : nullptr) {
      return source.read(target, words);
    }
    if (scratch_.size() < words * kWordBytes) scratch_.resize(words * kWordBytes);
    source.read(scratch_.data(), words);
    data = scratch_.data();
  }
  for (size_t target = 1; target < channels_.size(); ++target) channels_[target].walk.write(data, words);
}

std::string Stream::describe_wait() const {
  const Tile& tile = blocked_->image->tile;
  if (blocked_->is_shim()) return text(tile, " has no transfer queued for @", fifo());
  return text("@", fifo(), blocked_->is_source ? " waits for an object in " : " waits for room in ", tile);
}

void Stream::check_whole_objects() const {
  for (const Channel& shim : channels_) {
    if (!shim.is_shim() || !shim.tasks.empty()) continue;
    for (const Channel& other : channels_) {
      uint64_t object_words = 0;
      for (uint32_t ring : other.image->rings) object_words += rings_[ring].image->bytes / kWordBytes;
      if (object_words && words_moved_ % object_words) {
        fail(shim.image->tile, ": partial object: the transfers for @", fifo(), " end ", words_moved_ % object_words,
             " words into an object of ", object_words, " in ", other.image->tile);
      }
    }
  }
}

}  // namespace fortlift::simulator
