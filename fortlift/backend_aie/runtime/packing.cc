#include "packing.h"

#include <algorithm>

namespace fortlift::aie {

void Packer::add(Channel& channel, Index step, const Packet& packet, const Tile* tile) {
  channel_ = &channel;
  step_ = step;
  const Index object = words_for(channel.to_device ? routes_.graph.design->in_bytes : routes_.graph.design->out_bytes);
  Index filler = 0, left = object;
  for (const Window& window : packet) {
    const Route& route = routes_[window];
    const Index words = words_for(routes_.bytes(window));
    const auto is_empty = [&](const Span& span) { return tile->size[span.dimension] == 0; };
    if (tile && route.happens && std::none_of(window.spans.begin(), window.spans.end(), is_empty)) {
      add_filler(filler);
      filler = -add_window(route, *tile);
    }
    filler += words;
    left -= words;
  }
  while (left < 0) left += object;  // the operands that finish a matrix product may take several
  add_filler(filler + left);
}

// Gives the number of words sent, from the window's start.
Index Packer::add_window(const Route& route, const Tile& tile) {
  if (routes_.is_direct(route, tile)) return add_direct(route, tile);
  const Index words = words_for(routes_.bytes(*route.window));
  staged.push_back({&route, tile, staging_words});
  channel_->add(Transfer::linear(staging_buffer, staging_words, words), step_);
  staging_words += words;
  return words;
}

// A result is written exactly. An operand is read whole, even past an edge, so that like windows make one task.
Index Packer::add_direct(const Route& route, const Tile& tile) {
  const Window& window = *route.window;
  const Lattice& lattice = route.lattice;
  Address start = index::sub(routes_.address(route, tile), routes_.chunks[route.buffer - 1]->range.begin);
  // The unit of a transfer is an element, or a whole row of narrow ones.
  const Span* span = window.spans.end();
  Index unit = window.element_bytes;
  if (is_narrow(window)) {
    --span;
    start += span->first * unit;
    unit *= route.is_store ? tile.size[span->dimension] : span->size;
  }
  Transfer transfer = Transfer::linear(route.buffer, 0, words_for(unit));
  while (span-- != window.spans.begin()) {
    const Index used = tile.size[span->dimension], stride = lattice.stride[routes_.axis(*span)];
    const Index reach = route.is_store ? used : nth(routes_.graph.dimensions, span->dimension).tile;
    start += stride * (span->mirrored ? reach - 1 + span->first + span->halo : span->first);
    Index size = route.is_store ? used : span->size;
    const bool is_outermost = span == window.spans.begin();
    const bool is_contiguous = window.spans.size() == 1 && stride == window.element_bytes;
    if (is_outermost && !is_contiguous && !span->mirrored && 2 * (used + span->halo) <= size) size = used + span->halo;
    // An axis of one iteration may have any stride, and then only its first place matters.
    const Index step = stride / (span->mirrored ? -word_bytes : word_bytes);
    const bool is_usable = step > 0 && (step <= longest_stride || used + span->halo > 1);
    if (!is_usable && span->mirrored) start -= (stride + word_bytes * transfer.words()) * (reach - 1);
    transfer = transfer.repeated(size, is_usable ? step : transfer.words());
  }
  transfer.offset = start / word_bytes;
  add_clipped(transfer);
  return transfer.words();
}

// What lies outside the buffer is not needed, and filler takes its place.
void Packer::add_clipped(const Transfer& transfer) {
  const Index end = buffer_words(transfer.buffer);
  if (transfer.offset >= 0 && transfer.end() <= end) return channel_->add(transfer, step_);
  if (transfer.offset >= end || transfer.end() <= 0) return add_filler(transfer.words());
  const Index size = transfer.dimensions[transfer.rank - 1].size;
  add_clipped(transfer.part(0, size / 2));
  add_clipped(transfer.part(size / 2, size - size / 2));
}

// Filler needs no task of its own where the transfer before it can simply run on.
void Packer::add_filler(Index words) {
  if (words == 0) return;
  const Transfer* last = channel_->last();
  if (last && last->is_linear()) {
    const bool is_staged = last->buffer == staging_buffer && last->offset >= scratch_words;
    const Index room = (last->buffer == staging_buffer ? scratch_words : buffer_words(last->buffer)) - last->end();
    const bool is_harmless = channel_->to_device || last->buffer == staging_buffer;
    if (is_staged ? last->end() == staging_words : is_harmless && words <= room) {
      staging_words += is_staged ? words : 0;
      return channel_->add(Transfer::linear(last->buffer, last->end(), words), step_);
    }
  }
  channel_->add(Transfer::linear(staging_buffer, 0, words), step_);
}

Index Packer::buffer_words(int buffer) const {
  const Range range = routes_.chunks[buffer - 1]->range;
  return (range.end - range.begin) / word_bytes;
}

}  // namespace fortlift::aie
