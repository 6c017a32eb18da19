// Loads and stores of a vector of words at any word's address, and loads of as many narrow elements at any address.
//
// The API's load_unaligned_v and store_unaligned_v hand the misaligned pointer to aligned accesses, and leave it to the
// chip to drop its low bits. LLVM 22 concludes that those bits are zero, and then shifts and blends by the wrong
// amount. Here only aligned pointers reach the API, and no block is touched that holds none of the words.
#pragma once

#include <stdint.h>

#include <aie_api/aie.hpp>

#include "fortlift_chip.h"

namespace fortlift::unaligned {

constexpr unsigned words = chip::vector_bytes / chip::word_bytes, block_words = chip::access_bytes / chip::word_bytes;
static_assert(words == 2 * block_words, "the loads and stores here are written for vectors of two blocks");

// The start of the block of memory that holds the element.
template <typename T>
__attribute__((always_inline)) inline T* block_of(T* address) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) & -uintptr_t{chip::access_bytes});
}

template <typename T>
__attribute__((always_inline)) inline unsigned skipped_by(const T* address) {
  return address - block_of(address);
}

// From so many words into a block. A loop that steps by whole vectors need work that out only once.
template <typename T>
__attribute__((always_inline)) inline aie::vector<T, words> load_skipping(const T* block, unsigned skipped) {
  const auto rest = aie::load_v<block_words>(block + (skipped + words - 1) / block_words * block_words);
  return aie::shuffle_down_fill(aie::load_v<words>(block), rest.template grow<words>(), skipped);
}

template <typename T>
__attribute__((always_inline)) inline aie::vector<T, words> load(const T* address) {
  if constexpr (sizeof(T) == chip::word_bytes) {
    return load_skipping(block_of(address), skipped_by(address));
  } else {
    const T *first = block_of(address), *last = block_of(address + words - 1);
    constexpr unsigned in_a_block = chip::access_bytes / sizeof(T);
    const auto both = aie::concat(aie::load_v<in_a_block>(first), aie::load_v<in_a_block>(last));
    return aie::shuffle_down(both, address - first).template extract<words>(0);
  }
}

// At an aligned address the last block is the second, which the first store leaves as it is and the other then fills.
template <typename T>
__attribute__((always_inline)) inline void store(T* address, const aie::vector<T, words>& v) {
  static_assert(sizeof(T) == chip::word_bytes);
  T *first = block_of(address), *last = block_of(address + words - 1);
  const unsigned skipped = address - first;
  const auto turned = aie::shuffle_down_rotate(v, -skipped % words);
  const auto before = aie::mask<words>::from_uint32((1u << skipped) - 1);
  const auto front = aie::select(turned, aie::load_v<words>(first), before);
  const auto back = aie::select(aie::load_v<block_words>(last).template grow<words>(), turned, before);
  aie::store_v(last, back.template extract<block_words>(0));
  aie::store_v(first, front);
}

}  // namespace fortlift::unaligned
