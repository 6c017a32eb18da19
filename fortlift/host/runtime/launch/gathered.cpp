#include "launch/gathered.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "data/table.h"

namespace fortlift {
namespace {

// Short rows are padded to the longest. The box may be so many times their size, or else small.
constexpr double most_growth = 8, small_box_bytes = 1 << 24;

// A row's own dimensions come first, and then those of the structures that have the rows.
int own_rank(const Item& item) { return item.array.rank - item.outer_rank; }

Index first_subscript(const Item& item, const Item& row, int d) {
  return d < own_rank(item) ? row.array.lower[d] : row.picks[d - own_rank(item)];
}

// Copies between two arrays with the extents of `row`, from its dimension `d` down.
void copy_box(const Argument& row, const Index* box_strides, int d, char* own, char* in_box, Index bytes, bool back) {
  if (d < 0 || (d == 0 && row.stride[0] == bytes)) {
    std::memcpy(back ? own : in_box, back ? in_box : own, d < 0 ? bytes : bytes * row.extent[0]);
    return;
  }
  for (Index i = 0; i < row.extent[d]; ++i) {
    copy_box(row, box_strides, d - 1, own + i * row.stride[d], in_box + i * box_strides[d], bytes, back);
  }
}

}  // namespace

Gathered::Gathered(const Item& item, std::vector<Argument> rows)
    : item_(item), rows_(std::move(rows)), memory_(nullptr, free_device) {
  measure();
  double bytes = item.element_bytes, used = 0;
  for (int d = 0; d < whole.rank; ++d) bytes *= whole.extent[d];
  for (const Item& row : item.rows) used += row.span.bytes();
  if (bytes == 0) return;
  const auto is_there = [](const Argument& row) { return is_readable(Span::of_bytes(row.begin, row.end - row.begin)); };
  if (bytes > std::max(small_box_bytes, most_growth * used)) {
    refusal = "the arrays " + decoded(item.name) + " differ too much in their bounds to travel as one";
  } else if (!item.bound && !std::all_of(rows_.begin(), rows_.end(), is_there)) {
    refusal = "one of the pointers " + decoded(item.name) + " is undefined; nullify it";
  }
  if (!refusal.empty()) return;
  memory_.reset(allocate_device(Index(bytes)));
  if (!memory_) fail("no memory for a copy of %s", decoded(item.name).c_str());
  whole.base = whole.begin = memory_.get();
  whole.end = whole.begin + Index(bytes);
  for (int d = 0; d < whole.rank; ++d)
    whole.stride[d] = d ? whole.stride[d - 1] * whole.extent[d - 1] : item.element_bytes;
  std::memset(whole.begin, 0, whole.end - whole.begin);
  item.bound ? fill_with_bounds() : copy_rows(/*back=*/false);
}

void Gathered::measure() {
  whole.rank = item_.array.rank;
  for (int d = 0; d < whole.rank; ++d) {
    Index lower = std::numeric_limits<Index>::max(), upper = std::numeric_limits<Index>::min();
    for (const Item& row : item_.rows) {
      const bool is_own = d < own_rank(item_);
      if (is_own && row.span.empty()) continue;
      const Index first = first_subscript(item_, row, d);
      lower = std::min(lower, first);
      upper = std::max(upper, is_own ? first + row.array.extent[d] - 1 : first);
    }
    whole.lower[d] = lower <= upper ? lower : 1;
    whole.extent[d] = lower <= upper ? upper - lower + 1 : 0;
  }
}

char* Gathered::place_of(const Item& row) const {
  char* place = whole.base;
  for (int d = 0; d < whole.rank; ++d) place += (first_subscript(item_, row, d) - whole.lower[d]) * whole.stride[d];
  return place;
}

void Gathered::fill_with_bounds() {
  const int d = std::abs(item_.bound) - 1;
  for (const Item& row : item_.rows) {
    const Index extent = d < row.array.rank ? row.array.extent[d] : 0, lower = extent ? row.array.lower[d] : 1;
    const Index value = item_.bound < 0 ? lower : lower + extent - 1;
    std::memcpy(place_of(row), &value, sizeof value);
  }
}

void Gathered::copy_rows(bool back) const {
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    const Argument& row = rows_[k];
    if (item_.rows[k].span.empty()) continue;
    touch(row, back ? Touch::writes : Touch::reads);
    copy_box(row, whole.stride, row.rank - 1, row.base, place_of(item_.rows[k]), item_.element_bytes, back);
  }
  record_host_work(HostWork::copy, whole.end - whole.begin);
}

void Gathered::scatter() const {
  if (!item_.has(written) || !memory_) return;
  touch(whole, Touch::reads);
  copy_rows(/*back=*/true);
}

std::string overlap_of_rows(const std::vector<Item>& items) {
  std::vector<std::pair<const Span*, const Item*>> spans;
  for (const Item& item : items) {
    if (!item.span.empty()) spans.emplace_back(&item.span, &item);
    for (const Item& row : item.rows) {
      if (!item.bound && !row.span.empty()) spans.emplace_back(&row.span, &item);
    }
  }
  std::sort(spans.begin(), spans.end(), [](const auto& a, const auto& b) { return a.first->begin < b.first->begin; });
  for (auto one = spans.begin(); one != spans.end(); ++one) {
    for (auto other = one + 1; other != spans.end() && other->first->begin < one->first->end; ++other) {
      const Item &first = *one->second, &second = *other->second;
      const bool matters = (first.outer_rank || second.outer_rank) && (first.has(written) || second.has(written));
      if (matters && one->first->overlaps(*other->first)) {
        return decoded(first.name) + " and " + decoded(second.name) +
               " overlap in memory; if they are not meant to, give each an array of its own";
      }
    }
  }
  return {};
}

}  // namespace fortlift
