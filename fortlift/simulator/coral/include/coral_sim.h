/* The Coral NPU simulator: load an ELF, write operands, run to mpause, read results.
 *
 * A function that returns int gives 0 for success; otherwise coral_sim_error says what went wrong. One machine serves
 * one thread at a time.
 */
#ifndef CORAL_SIM_H
#define CORAL_SIM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct coral_sim coral_sim;

typedef struct coral_sim_config {
  uint32_t itcm_start, itcm_bytes;
  uint32_t dtcm_start, dtcm_bytes;
  uint32_t external_start, external_bytes;
  uint32_t external_wait; /* cycles that the SoC adds to each access to external memory */
  uint32_t vector_float;  /* 1 for Zve32f (the 2026 core), 0 for Zve32x (2025) */
  uint32_t dma;           /* 1 if the SoC's descriptor engine is there */
} coral_sim_config;

/* Of the last run. */
typedef struct coral_sim_counters {
  uint64_t cycles; /* modelled */
  uint64_t instructions;
  uint64_t vector_elements; /* arithmetic done by vector instructions */
  uint64_t scalar_elements; /* scalar float arithmetic, and integer arithmetic from a load to a store */
  uint64_t external_bytes_read, external_bytes_written; /* by the core and the DMA engine */
  uint64_t dma_bytes;
  uint64_t load_store_cycles; /* for which the load/store unit was moving data: a bound on cycles */
  uint64_t stack_bytes;       /* at the deepest */
} coral_sim_counters;

/* The 2026 core with 8 KiB of ITCM and 32 KiB of DTCM, and no DMA engine. */
coral_sim_config coral_sim_default_config(void);

/* Never null. If the ELF cannot be loaded, coral_sim_error says why and every other call fails. Memory that the ELF
 * does not load holds junk. */
coral_sim* coral_sim_create(const void* elf, size_t bytes, const coral_sim_config* config);
void coral_sim_destroy(coral_sim* sim);

/* Null if the last call succeeded. */
const char* coral_sim_error(const coral_sim* sim);

/* `address` and `bytes` may each be null. */
int coral_sim_symbol(coral_sim* sim, const char* name, uint32_t* address, uint32_t* bytes);
int coral_sim_write(coral_sim* sim, uint32_t address, const void* from, size_t bytes);
int coral_sim_read(coral_sim* sim, uint32_t address, void* to, size_t bytes);

/* Resets the core and runs from the entry point. Memory stays as the last run left it. A run fails after `limit`
 * instructions; 0 stands for 2^31. */
int coral_sim_run(coral_sim* sim, uint64_t limit);
coral_sim_counters coral_sim_last_run(const coral_sim* sim);

#ifdef __cplusplus
}
#endif

#endif
