// Runs of loops as a chain sees them: boxes of iterations that read and write boxes of fields.
#pragma once

#include <optional>

#include "chain/box.h"
#include "fortlift_aie.h"
#include "launch/call.h"

namespace fortlift::aie::chain {

// A dense array, or one component of it, as q(:, :, m) is. Its address names it, so no call or pointer can hide it.
struct Field {
  Address home;
  Box box;
  int words;  // of an element

  Index pitch(int d) const { return d == X ? words : pitch(d - 1) * box.size(d - 1); }
  Index all_words() const { return box.volume() * words; }
  Range bytes() const { return {home, home + chip::word_bytes * all_words()}; }
  Index offset(const Triple& at) const;  // in words
  // From the first element of that part to the last, in a buffer that begins there.
  Range bytes_of(const Box& part, Address first) const;
  bool is_like(const Field& other) const;
  // Whether it is some of the same memory, in another shape.
  bool clashes_with(const Field& other) const { return !(bytes() & other.bytes()).empty() && !is_like(other); }
  // If it has nearly those. They lie back to back, and so travel as one run.
  Box with_whole_rows(const Box& part) const;
};

// Each coordinate of the element is an offset plus one of the iteration's.
struct Reference {
  static constexpr int constant = -1;
  int field;
  std::array<int, 3> follows;
  Triple offset;

  bool is_a_shift() const { return follows == std::array<int, 3>{X, Y, Z}; }
  Box elements(const Box& iterations) const;
  Box iterations(const Box& elements) const;  // of a shift
};

// A loop, or one component of it.
struct Stage {
  const Link* link;  // null for a copy of the runtime's own
  Box iterations;
  int earlier_parts;  // stages of the same loop before it, whose results it does not see
  std::vector<Reference> reads, writes;
  struct Count {
    int follows;
    Index offset;
  };
  std::vector<Count> counted;
  std::vector<std::int32_t> scalars;

  bool copies() const { return !link || link->kernel < 0; }
  bool reduces() const { return link && link->reductions.size() > 0; }
  // Whether a reduction would go wrong if it took an iteration twice.
  bool counts_once() const;
};

// Nothing if the loop is not over a box of fields, or if one of those overlaps another. It adds to `fields`.
std::optional<std::vector<Stage>> stages_of(const Call& call, const Link& link, std::vector<Field>& fields);

}  // namespace fortlift::aie::chain
