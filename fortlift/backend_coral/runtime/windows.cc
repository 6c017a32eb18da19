#include "windows.h"

#include "elements.h"
#include "fortlift_coral_chip.h"

namespace fortlift::coral {
namespace {

constexpr int row_bytes = FL_VECTOR_BYTES;
constexpr Index too_many = Index{1} << 30;
constexpr int no_axis = most_loop_axes - 1;  // which no loop uses

struct Row {
  Coordinates at;
  int axis;
  Index length;
  Index offset;  // in the packed window, in bytes
};

template <typename Visit>
void for_each_row(const Window& window, const Box& box, Visit visit) {
  if (payload(window, box.size) == 0) return;
  const std::vector<Index> pitch = pitches(window, box.size);
  const int rank = window.spans.size();
  const auto length = [&](int d) { return box.size[nth(window.spans, d).axis] + nth(window.spans, d).halo; };
  Row row{box.start, rank ? nth(window.spans, 0).axis : no_axis, rank ? length(0) : 1, 0};
  for (std::vector<Index> place(rank);;) {
    row.offset = 0;
    for (int d = 0; d < rank; ++d) {
      const Span& span = nth(window.spans, d);
      row.at[span.axis] = box.start[span.axis] + span.first + place[d];
      row.offset += window.element_bytes * place[d] * pitch[d];
    }
    visit(row);
    int d = 1;
    for (; d < rank && ++place[d] == length(d); ++d) place[d] = 0;
    if (d >= rank) return;
  }
}

// The row's first element, if it can be moved whole. A linear row whose ends are in bounds is in bounds.
char* contiguous(const Call& call, const Access& access, const Row& row, int bytes) {
  if (!access.linear || call.variable(access).bytes != bytes) return nullptr;
  Coordinates last = row.at;
  last[row.axis] += row.length - 1;
  char* const begin = call.element(access, row.at);
  char* const end = call.element(access, last);
  return begin && end && end - begin == (row.length - 1) * bytes ? begin : nullptr;
}

}  // namespace

std::vector<Index> pitches(const Window& window, const Coordinates& size) {
  const Index per_row = row_bytes / window.element_bytes;
  std::vector<Index> pitch{1};
  for (const Span& span : window.spans) {
    const Index elements = pitch.back() * index::min(size[span.axis] + span.halo, too_many);
    pitch.push_back(index::min((elements + per_row - 1) / per_row * per_row, too_many));
  }
  if (pitch.size() == 1) pitch[0] = per_row;
  return pitch;
}

Index payload(const Window& window, const Coordinates& size) {
  Index bytes = window.element_bytes;
  for (const Span& span : window.spans) bytes *= size[span.axis] ? size[span.axis] + span.halo : 0;
  return bytes;
}

void pack(const Call& call, const Window& window, const Box& box, char* packed, Usage& usage) {
  const Access& access = window.access;
  const int bytes = window.element_bytes;
  const Range mapped = call.mapped(access);
  const Variable& variable = call.variable(access);
  for_each_row(window, box, [&](Row row) {
    char* to = packed + row.offset;
    if (window.role == Role::share) {
      for (Index i = 0; i < row.length; ++i) std::memcpy(to + i * bytes, &window.identity, bytes);
    } else if (const char* from = contiguous(call, access, row, bytes)) {
      std::memcpy(to, from, row.length * bytes);
    } else {
      for (Index i = 0; i < row.length; ++i, ++row.at[row.axis], to += bytes) {
        const Address address = call.address(access, row.at);
        const bool is_mapped = mapped.begin <= address && address <= mapped.end - variable.bytes;
        if (is_mapped) convert(variable.kind, pointer_to(address), variable.bytes, to, bytes);
      }
      if (window.spans.size()) usage.bytes_staged += row.length * bytes;
    }
  });
}

void unpack(const Call& call, const Window& window, const Box& box, const char* packed, Usage& usage) {
  const Access& access = window.access;
  const int bytes = window.element_bytes;
  const Variable& variable = call.variable(access);
  const bool combines = window.combiner != Combiner::none && window.role != Role::total;
  for_each_row(window, box, [&](Row row) {
    const char* from = packed + row.offset;
    const bool is_plain = !combines && !access.guard_varies && call.happens(access, row.at);
    if (char* to = is_plain ? contiguous(call, access, row, bytes) : nullptr) {
      std::memcpy(to, from, row.length * bytes);
      return;
    }
    for (Index i = 0; i < row.length; ++i, ++row.at[row.axis], from += bytes) {
      char* element = call.happens(access, row.at) ? call.element(access, row.at) : nullptr;
      if (!element) continue;
      if (combines) {
        combine(variable, window.combiner, from, element);
      } else {
        convert(variable.kind, from, bytes, element, variable.bytes);
      }
      if (window.spans.size()) usage.bytes_staged += bytes;
    }
  });
}

}  // namespace fortlift::coral
