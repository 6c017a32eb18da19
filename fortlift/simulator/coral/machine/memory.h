// The three memories.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "fault.h"

namespace coral {

constexpr uint32_t row_bytes = 16;  // memory moves in aligned rows, which are as wide as a vector register

struct Memory {
  const char* name;
  uint32_t start;
  std::vector<uint8_t> bytes;

  Memory(const char* name, uint32_t start, uint32_t size) : name(name), start(start), bytes(size, 0xfb) {}
  bool holds(uint32_t address, uint64_t size) const { return uint64_t(address - start) + size <= bytes.size(); }
  uint8_t* at(uint32_t address) { return bytes.data() + (address - start); }
};

struct Memories {
  Memory itcm, dtcm, external;

  // `action` is "load", "DMA write" or the like.
  Memory& find(uint32_t address, uint64_t size, const char* action) {
    for (Memory* memory : {&dtcm, &external, &itcm})
      if (memory->holds(address, size)) return *memory;
    refuse(address, size, action);
  }

  [[noreturn]] void refuse(uint32_t address, unsigned long long size, const char* action) const {
    for (const Memory* memory : {&dtcm, &external, &itcm})
      if (address - memory->start < memory->bytes.size() + 4096)
        fail("%s of %llu bytes at 0x%x goes past the end of %s, 0x%zx", action, size, address, memory->name,
             memory->start + memory->bytes.size());
    fail("%s of %llu bytes at 0x%x is outside ITCM, DTCM and external SRAM", action, size, address);
  }
};

inline uint32_t rows_touched(uint32_t address, uint32_t size) {
  return size ? (address % row_bytes + size - 1) / row_bytes + 1 : 0;
}

}  // namespace coral
