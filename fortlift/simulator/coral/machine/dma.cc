#include "dma.h"

namespace coral {
namespace {

enum DmaRegister : uint32_t { dma_control = 0, dma_status = 4, dma_first = 8, dma_current = 12, dma_remaining = 16 };
constexpr uint32_t dma_enable = 1, dma_start = 2, dma_abort = 4;
constexpr uint32_t dma_busy = 1, dma_done = 2, dma_error = 4;
constexpr uint32_t descriptor_bytes = 32;

struct Descriptor {
  uint32_t from, to, length_and_flags, next, poll_address, poll_mask, poll_value, reserved;
};

bool ranges_meet(uint32_t a, uint32_t a_bytes, uint32_t b, uint32_t b_bytes) {
  return a_bytes && b_bytes && (a - b < b_bytes || b - a < a_bytes);
}

}  // namespace

// Assumed: each of the engine's bus transactions takes as long as one of the core's to external memory.
uint32_t Dma::round_trip(const Memory& memory) const {
  return 3 + (&memory == &memories_.external ? external_wait_ : 0);
}

void Dma::start(uint64_t now) {
  chain_.clear();
  finished_ = 0;
  aborted_ = false;
  uint32_t address = first_descriptor_;
  do {
    if (address % descriptor_bytes) fail("the DMA descriptor at 0x%x is not aligned to 32 bytes", address);
    if (chain_.size() * descriptor_bytes > memories_.external.bytes.size()) fail("the DMA descriptors form a ring");
    Memory& home = memories_.find(address, descriptor_bytes, "a DMA descriptor");
    Descriptor descriptor;
    std::memcpy(&descriptor, home.at(address), sizeof descriptor);
    uint32_t flags = descriptor.length_and_flags, bytes = flags & 0xffffff, beat = 1u << (flags >> 24 & 7);
    bool from_fixed = flags >> 27 & 1, to_fixed = flags >> 28 & 1;
    if (flags >> 29 & 1 && descriptor.poll_address)
      fail("the DMA descriptor at 0x%x polls a peripheral, and none is modelled", address);
    if (beat > row_bytes || !bytes || (descriptor.from | descriptor.to | bytes) % beat)
      fail("the DMA descriptor at 0x%x moves %u bytes from 0x%x to 0x%x, which is not whole aligned beats of %u bytes",
           address, bytes, descriptor.from, descriptor.to, beat);
    Memory& from = memories_.find(descriptor.from, from_fixed ? beat : bytes, "a DMA read");
    Memory& to = memories_.find(descriptor.to, to_fixed ? beat : bytes, "a DMA write");
    if (&to == &memories_.itcm) fail("the DMA descriptor at 0x%x writes to ITCM, which is not modelled", address);
    // Its state machine fetches two rows, and then for each beat checks the poll flag, reads and writes.
    const uint64_t cycles = 2 * round_trip(home) + uint64_t(bytes / beat) * (1 + round_trip(from) + round_trip(to));
    if (trace_.is_recording()) trace_.transfer(to.name, now, now + cycles);
    now += cycles;
    chain_.push_back({address, descriptor.from, descriptor.to, bytes, beat, from_fixed, to_fixed, now});
    address = descriptor.next;
  } while (address);
}

void Dma::finish(const Transfer& transfer) {
  Memory& from = memories_.find(transfer.from, transfer.beat, "a DMA read");
  Memory& to = memories_.find(transfer.to, transfer.beat, "a DMA write");
  for (uint32_t done = 0; done < transfer.bytes; done += transfer.beat)
    std::memmove(to.at(transfer.to + (transfer.to_fixed ? 0 : done)),
                 from.at(transfer.from + (transfer.from_fixed ? 0 : done)), transfer.beat);
  counters_.dma_bytes += transfer.bytes;
  if (&from == &memories_.external) counters_.external_bytes_read += transfer.bytes;
  if (&to == &memories_.external) counters_.external_bytes_written += transfer.bytes;
}

uint32_t Dma::read(uint32_t address, uint64_t now) {
  if (address - base == dma_control) return control_;
  if (address - base == dma_first) return first_descriptor_;
  while (in_flight() && chain_[finished_].end <= now) finish(chain_[finished_++]);
  switch (address - base) {
    case dma_status: return in_flight() ? dma_busy : aborted_ ? dma_error : chain_.empty() ? 0 : dma_done;
    case dma_current: return chain_.empty() ? 0 : chain_[finished_ - !in_flight()].descriptor;
    case dma_remaining: return in_flight() ? chain_[finished_].bytes : 0;
  }
  fail("the DMA engine has no register at 0x%x", address);
}

void Dma::write(uint32_t address, uint32_t value, uint64_t now) {
  if (address - base == dma_first) {
    first_descriptor_ = value;
    return;
  }
  if (address - base != dma_control) fail("the DMA engine has no register to write at 0x%x", address);
  control_ = value & dma_enable;
  if (value & dma_abort) {
    chain_.clear();
    aborted_ = true;
  } else if (value & dma_start) {
    if (!control_) fail("the DMA engine is started without being enabled");
    if (in_flight()) fail("the DMA engine is started again before it was seen to finish");
    start(now);
  }
}

void Dma::check_race(uint32_t address, uint32_t size, bool store) const {
  for (size_t i = finished_; i < chain_.size(); i++) {
    const Transfer& transfer = chain_[i];
    if (ranges_meet(address, size, transfer.to, transfer.to_fixed ? transfer.beat : transfer.bytes) ||
        (store && (ranges_meet(address, size, transfer.from, transfer.from_fixed ? transfer.beat : transfer.bytes) ||
                   ranges_meet(address, size, transfer.descriptor, descriptor_bytes))))
      fail("%s at 0x%x races with the DMA transfer from 0x%x to 0x%x", store ? "store" : "load", address, transfer.from,
           transfer.to);
  }
}

}  // namespace coral
