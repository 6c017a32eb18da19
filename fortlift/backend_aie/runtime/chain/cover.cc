#include "chain/cover.h"

#include "arena.h"

namespace fortlift::aie::chain {
namespace {

constexpr Index most_rows_given = 32;  // in one packet, whose command has a move for each
constexpr Index least_run = 8;         // of words, under which a run saves no time in main memory

// The largest come first.
const std::vector<Index>& divisors_of(Index packet_words) {
  static const auto list = [](Index words) {
    std::vector<Index> divisors;
    for (Index each = words; each > 0; --each) {
      if (words % each == 0) divisors.push_back(each);
    }
    return divisors;
  };
  static const auto &in = *new auto(list(in_words)), &out = *new auto(list(out_words));
  return packet_words == in_words ? in : out;
}

Index working_cores(const Convoy& convoy) {
  return std::count_if(convoy.boxes.begin(), convoy.boxes.end(), [](const Box& box) { return !box.empty(); });
}

}  // namespace

Index block_slices(const Convoy& convoy, const Field& field, Index slices, bool is_store) {
  const Box& box = convoy.any();
  // Where some cores get filler anyway, a full packet would only take up their memory.
  const bool is_sparse = !is_store && working_cores(convoy) < tile_cores;
  const Index slice_words = std::max(is_sparse ? 2 : least_run, box.size(X) * field.words) * box.size(Y);
  const Index wanted = is_sparse ? in_words / 4 : is_store ? out_words : in_words;
  while (2 * slices * slice_words <= wanted) slices *= 2;
  return slices;
}

Convoy block_of(const Convoy& convoy, Index number, Index slices) {
  Convoy block = convoy;
  for (Box& box : block.boxes) {
    const Index first = box.begin[Z] + number * slices;
    if (!box.empty()) box = box.with(Z, first, std::min(first + slices, box.end[Z]));
  }
  return block;
}

Cover::Cover(const Convoy& block, const Field& field, bool is_store)
    : block_(block), field_(field), is_store_(is_store) {
  const Box& box = block.any();
  row_words_ = box.size(X) * field.words;
  height_ = box.size(Y);
  size_ = {row_words_, box.size(Y), box.size(Z)};
  for (int d = Y; d <= Z && size_[X] == field.pitch(d); ++d) {
    rows_in_a_run_ *= size_[d];
    size_[X] *= std::exchange(size_[d], 1);
  }

  const Index words = is_store ? out_words : in_words;
  const Index most_rows = is_store ? most_rows_given : words;
  shape_[X] = std::min({size_[X], words, most_rows * row_words_});
  const Index runs = std::min(words / shape_[X], most_rows / parts_of(shape_[X], row_words_));
  shape_[Y] = std::min(size_[Y], runs);
  shape_[Z] = std::min(size_[Z], runs / shape_[Y]);
  Cover other = *this;
  other.has_filler_ = false;
  double least = cost();
  for (const Index run : divisors_of(words)) {
    for (const Index height : divisors_of(words)) {
      if (height >= 2 * size_[Y] || run % field.words || words % (run * height)) continue;
      other.shape_ = {run, height, words / run / height};
      if (!other.is_allowed() || other.cost() >= least) continue;
      least = other.cost();
      shape_ = other.shape_;
      has_filler_ = false;
    }
  }
}

bool Cover::is_allowed() const {
  if (is_store_) {
    const Index rows = parts_of(shape_[X], row_words_) * shape_[Y] * shape_[Z];
    return shape_[X] <= size_[X] && shape_[Y] <= size_[Y] && shape_[Z] <= size_[Z] && rows <= most_rows_given;
  }
  const Triple far = reach();
  const Index words = far[X] + (far[Y] - 1) * field_.pitch(Y) + (far[Z] - 1) * field_.pitch(Z);
  return std::all_of(block_.boxes.begin(), block_.boxes.end(), [&](const Box& box) {
    return box.empty() || field_.offset(box.begin) + words <= field_.all_words() + arena::margin_words;
  });
}

Box Cover::packet(Index number) const {
  Box box;
  for (int d : {X, Y, Z}) {
    const bool overlaps = is_store_ && !has_filler_ && count(d) > 1;
    const Index last = size_[d] - shape_[d], step = overlaps && is_even(d) ? last / (count(d) - 1) : shape_[d];
    const Index first = overlaps ? std::min(number % count(d) * step, last) : number % count(d) * step;
    number /= count(d);
    box = box.with(d, first, first + shape_[d]);
  }
  return has_filler_ ? box & Box{{}, size_} : box;
}

Triple Cover::place(const Triple& element) const {
  const Index word = element[X] * field_.words;
  if (rows_in_a_run_ == 1) return {word, element[Y], element[Z]};
  const Index row = element[Y] + element[Z] * height_;
  return {word + row % rows_in_a_run_ * row_words_, 0, row / rows_in_a_run_};
}

Triple Cover::element(const Triple& place) const {
  const Index along = place[X] % row_words_ / field_.words;
  if (rows_in_a_run_ == 1) return {along, place[Y], place[Z]};
  const Index row = place[X] / row_words_ + place[Z] * rows_in_a_run_;
  return {along, row % height_, row / height_};
}

Transfer Cover::transfer(const Box& packet, int core, int buffer) const {
  const Index first = packet.begin[X] + packet.begin[Y] * field_.pitch(Y) + packet.begin[Z] * field_.pitch(Z);
  const Transfer run = Transfer::linear(buffer, field_.offset(block_.boxes[core].begin) + first, packet.size(X));
  return run.repeated(packet.size(Y), field_.pitch(Y)).repeated(packet.size(Z), field_.pitch(Z));
}

// A load's runs arrive whole, and a store is gathered row by row.
double Cover::moves() const {
  const double runs = packets() * shape_[Y] * shape_[Z];
  if (!is_store_) return count(X) == 1 ? packets() : runs;
  return rows_in_a_run_ == 1 ? runs : runs * (1 + double(shape_[X]) / row_words_);
}

double Cover::memory_cycles() const {
  namespace rates = chip::rates;
  const Index run_bytes = rounded_up(shape_[X] * word_bytes, rates::dram_line_bytes) + rates::dram_run_bytes;
  const Index words = is_store_ ? out_words : in_words, used = shape_[X] * shape_[Y] * shape_[Z];
  const Index cores = working_cores(block_), filler = word_bytes * (tile_cores * words - cores * used);
  return double(packets()) * (cores * shape_[Y] * shape_[Z] * run_bytes + filler) / rates::dram_bytes;
}

// A descriptor has four dimensions, of which the cores take one.
double Cover::tasks() const {
  const Index cores = working_cores(block_);
  if (has_filler_) return 2.0 * cores * packets();
  if (cores < tile_cores) return 2.0 * packets();
  int free = 2 - (shape_[Y] > 1) - (shape_[Z] > 1);
  double tasks = 1;
  for (int d : {X, Y, Z}) {
    if (count(d) == 1) continue;
    tasks *= free <= 0 ? count(d) : is_even(d) ? 1 : 2;
    free = is_even(d) ? free - 1 : 0;
  }
  return tasks;
}

// Every column shares the instruction stream and main memory.
double Cover::cost() const { return memory_cycles() + tasks() * chip::rates::task_gap; }

}  // namespace fortlift::aie::chain
