// The memory of tiles and of the host.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace fortlift::simulator {

constexpr size_t kWordBytes = 4;

// What fresh memory holds: a NaN as one float and as two bfloat16s, and a huge integer.
constexpr uint32_t kPoison = 0x7FDE7FDE;

void fill(char* memory, size_t bytes, const void* pattern, size_t pattern_bytes);
inline void poison(char* memory, size_t bytes) { fill(memory, bytes, &kPoison, sizeof kPoison); }

// Page-aligned memory that starts out poisoned. Pages that nobody touches cost nothing.
class PoisonedMemory {
 public:
  explicit PoisonedMemory(size_t bytes);
  ~PoisonedMemory();
  PoisonedMemory(const PoisonedMemory&) = delete;
  PoisonedMemory& operator=(const PoisonedMemory&) = delete;
  char* data() const { return data_; }

 private:
  size_t mapped_;
  char* data_;
};

}  // namespace fortlift::simulator
