#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "error.h"

namespace fortlift::simulator {
namespace {

constexpr size_t kPoisonFileBytes = size_t{2} << 20;

// A file in memory that holds only poison, or -1. Private mappings of it are copied page by page as they are written.
int poison_file() {
  static const int file = [] {
    int made = memfd_create("fortlift-poison", MFD_CLOEXEC);
    if (made < 0) return -1;
    char block[1 << 16];
    poison(block, sizeof block);
    for (size_t done = 0; done < kPoisonFileBytes; done += sizeof block) {
      if (write(made, block, sizeof block) != static_cast<ssize_t>(sizeof block)) {
        close(made);
        return -1;
      }
    }
    return made;
  }();
  return file;
}

}  // namespace

void fill(char* memory, size_t bytes, const void* pattern, size_t pattern_bytes) {
  size_t done = std::min(bytes, pattern_bytes);
  std::memcpy(memory, pattern, done);
  for (size_t block = done; done < bytes; done += block) {
    if (done <= 16384) block = done;  // double while the source stays in the cache
    std::memcpy(memory + done, memory, std::min(block, bytes - done));
  }
}

PoisonedMemory::PoisonedMemory(size_t bytes) : mapped_(bytes) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* memory = mmap(nullptr, bytes, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("the host has no memory for a buffer of ", bytes, " bytes");
  data_ = static_cast<char*>(memory);
  size_t done = 0;
  for (; bytes - done >= kPoisonFileBytes && poison_file() >= 0; done += kPoisonFileBytes) {
    if (mmap(data_ + done, kPoisonFileBytes, kAccess, MAP_PRIVATE | MAP_FIXED, poison_file(), 0) == MAP_FAILED) {
      fail("the host cannot map a buffer of ", bytes, " bytes");
    }
  }
  poison(data_ + done, bytes - done);
}

PoisonedMemory::~PoisonedMemory() { munmap(data_, mapped_); }

}  // namespace fortlift::simulator
