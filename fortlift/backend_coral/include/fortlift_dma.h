// The SoC's descriptor DMA engine. It has one channel, so copies gather in one chain while the other chain runs.
#pragma once

#include "fortlift_coral_chip.h"

#define FL_DMA ((volatile uint32_t*)FL_DMA_ADDRESS)

enum { fl_dma_control = 0, fl_dma_status = 1, fl_dma_first = 2 };
enum { fl_dma_enable = 1, fl_dma_go = 2, fl_dma_busy = 1, fl_dma_error = 4 };

typedef struct {
  uint32_t from, to, bytes_and_beat, next, poll[4];
} fl_descriptor;

static volatile fl_descriptor fl_chains[2][FL_DMA_CHAIN] __attribute__((section(".noinit.dma"), aligned(32)));
static int fl_chain;  // the number of the one that is being filled
static int fl_chain_length;

static inline void fl_dma_drain(void) {
  uint32_t status;
  while ((status = FL_DMA[fl_dma_status]) & fl_dma_busy) {
  }
  if (status & fl_dma_error) __builtin_debugtrap();
  __asm__ volatile("fence" ::: "memory");
}

// Hands the engine the copies that have gathered, once it has finished the last chain.
static __attribute__((noinline, unused)) void fl_dma_start(void) {
  if (!fl_chain_length) return;
  fl_chains[fl_chain & 1][fl_chain_length - 1].next = 0;
  fl_dma_drain();
  FL_DMA[fl_dma_first] = (uint32_t)fl_chains[fl_chain & 1];
  FL_DMA[fl_dma_control] = fl_dma_enable | fl_dma_go;
  fl_chain++;
  fl_chain_length = 0;
}

// Stands for every copy that has been asked for so far.
static inline int fl_dma_tag(void) { return fl_chain_length ? fl_chain : fl_chain - 1; }

static __attribute__((noinline, unused)) void fl_dma_wait(int tag) {
  if (tag == fl_chain) fl_dma_start();
  if (tag == fl_chain - 1) fl_dma_drain();
}

static inline void fl_dma_finish(void) { fl_dma_wait(fl_dma_tag()); }

// Each of a tile's two buffers has a tag for the copies into it (direction 0), and one for those out of it (1).
static int fl_tags[2][2];
static inline void fl_dma_mark(int direction, int tile) { fl_tags[direction][tile & 1] = fl_dma_tag(); }
static inline void fl_dma_await(int direction, int tile) { fl_dma_wait(fl_tags[direction][tile & 1]); }

static __attribute__((noinline, unused)) void fl_dma_rows(void* to, int to_pitch, const void* from, int from_pitch,
                                                          int rows, int bytes) {
  for (uint32_t source = (uint32_t)from, target = (uint32_t)to; rows--; source += from_pitch, target += to_pitch) {
    if (fl_chain_length == FL_DMA_CHAIN) fl_dma_start();
    volatile fl_descriptor* descriptor = &fl_chains[fl_chain & 1][fl_chain_length++];
    descriptor->from = source;
    descriptor->to = target;
    descriptor->bytes_and_beat = bytes | __builtin_ctz(source | target | bytes | 16) << 24;  // the widest aligned beat
    descriptor->next = (uint32_t)(descriptor + 1);
  }
}
