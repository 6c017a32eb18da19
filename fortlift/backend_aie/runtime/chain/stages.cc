#include "chain/stages.h"

#include "arena.h"

namespace fortlift::aie::chain {
namespace {

constexpr Index most_components = 8;  // a last dimension of no more is taken for a list of fields
constexpr Index most_parts = 16;
constexpr Index unused_words_in_a_row = 24;          // cost less than to start another run of main memory
constexpr Index largest_subscript = Index{1} << 40;  // so that no sum of them overflows

// The dimension of a chain that each of an array's is, or `constant` for its components.
using Roles = std::array<int, max_rank>;

std::optional<Roles> roles_of(const Argument& array, int bytes) {
  Index stride = bytes;
  for (int d = 0; d < array.rank; stride *= array.extent[d++]) {
    if (array.stride[d] != stride || array.extent[d] < 1 || std::abs(array.lower[d]) > largest_subscript) return {};
  }
  const Range whole{address_of(array.base), address_of(array.base) + stride};
  const bool is_mapped = Range{address_of(array.begin), address_of(array.end)}.holds(whole);
  if (!array.is_hidden || !is_mapped || whole.begin % chip::word_bytes || !arena::holding(whole)) return {};
  int rank = array.rank;
  while (rank > 1 && array.extent[rank - 1] <= most_components) --rank;
  if (rank > 3) return {};
  Roles roles;
  roles.fill(Reference::constant);
  for (int d = 0; d < rank; ++d) roles[d] = d > 0 && d + 1 == rank ? Z : d;
  return roles;
}

// An access, with the axis that moves each subscript.
struct Slice {
  const Argument* array;
  int bytes;
  Roles roles;
  std::array<Index, max_rank> first;
  std::array<int, max_rank> axis;  // -1 for none
};

std::optional<Slice> slice_of(const Call& call, const Link& link, const Access& access) {
  Slice slice{&call.variables()[access.variable], call.variable(access).bytes, {}, {}, {}};
  const std::optional<Roles> roles = roles_of(*slice.array, slice.bytes);
  if (!roles) return {};
  slice.roles = *roles;
  slice.axis.fill(-1);
  Coordinates at{};
  access.subscripts(call.variables(), at.data(), slice.first.data());
  for (const int axis : link.axes) {
    std::array<Index, max_rank> next;
    at[axis] = 1;
    access.subscripts(call.variables(), at.data(), next.data());
    at[axis] = 0;
    for (int d = 0; d < slice.array->rank; ++d) slice.axis[d] = next[d] == slice.first[d] ? slice.axis[d] : axis;
  }
  for (int d = 0; d < slice.array->rank; ++d) {
    const Index place = index::sub(slice.first[d], slice.array->lower[d]);
    const Index trips = slice.axis[d] < 0 ? 1 : call.extent(slice.axis[d]);
    if (place < 0 || place > slice.array->extent[d] - trips) return {};
  }
  return slice;
}

class StageMaker {
 public:
  // The `lead` has every axis, and gives the iterations their coordinates.
  StageMaker(const Call& call, const Slice& lead, std::vector<Field>& fields) : fields_(fields) {
    role_.fill(Reference::constant);
    iterations_.end.fill(1);
    for (int d = 0; d < lead.array->rank; ++d) {
      const int axis = lead.axis[d], role = lead.roles[d];
      if (axis >= 0) role_[axis] = role;
      if (role == Reference::constant && axis >= 0) components.push_back(axis);
      if (role == Reference::constant) continue;
      iterations_ = iterations_.with(role, lead.first[d], lead.first[d] + (axis < 0 ? 1 : call.extent(axis)));
    }
  }

  std::vector<int> components;  // the axes that go through them

  std::optional<Stage> stage(const Link& link, const std::vector<Slice>& slices, const Coordinates& at) {
    Stage stage{&link, iterations_, 0, {}, {}, {}, {}};
    for (size_t number = 0; number < slices.size(); ++number) {
      const bool writes = number < link.writes.size();
      const std::optional<Reference> made = reference(slices[number], at);
      if (!made || ((writes || stage.copies()) && !made->is_a_shift())) return {};
      (writes ? stage.writes : stage.reads).push_back(*made);
    }
    for (const int axis : link.counted) {
      const int role = role_[axis];
      stage.counted.push_back({role, role == Reference::constant ? at[axis] : -iterations_.begin[role]});
    }
    return stage;
  }

 private:
  std::optional<Reference> reference(const Slice& slice, const Coordinates& at) {
    const Argument& array = *slice.array;
    Field field{address_of(array.base), {{}, {1, 1, 1}}, slice.bytes / chip::word_bytes};
    Reference made{0, {Reference::constant, Reference::constant, Reference::constant}, {}};
    for (int d = 0; d < array.rank; ++d) {
      const int axis = slice.axis[d], role = slice.roles[d], follows = axis < 0 ? Reference::constant : role_[axis];
      const Index place = slice.first[d] + (axis < 0 ? 0 : at[axis]) - array.lower[d];
      if (role == Reference::constant) {
        if (follows != Reference::constant) return {};
        field.home += place * array.stride[d];
      } else {
        field.box = field.box.with(role, array.lower[d], array.lower[d] + array.extent[d]);
        made.follows[role] = follows;
        made.offset[role] = place;
      }
    }
    if (!find(field, made.field)) return {};
    for (int d : {X, Y, Z}) {
      if (made.follows[d] == Reference::constant && iterations_.size(d) == 1) made.follows[d] = d;
      made.offset[d] += fields_[made.field].box.begin[d];
      if (made.follows[d] != Reference::constant) made.offset[d] -= iterations_.begin[made.follows[d]];
    }
    return made;
  }

  bool find(const Field& field, int& number) {
    const auto overlaps = [&](const Field& known) { return !(known.bytes() & field.bytes()).empty(); };
    number = std::find_if(fields_.begin(), fields_.end(), overlaps) - fields_.begin();
    if (size_t(number) == fields_.size()) fields_.push_back(field);
    return fields_[number].is_like(field);
  }

  std::vector<Field>& fields_;
  Box iterations_;
  std::array<int, most_loop_axes> role_;  // of each axis
};

}  // namespace

Index Field::offset(const Triple& at) const {
  return (at[X] - box.begin[X]) * pitch(X) + (at[Y] - box.begin[Y]) * pitch(Y) + (at[Z] - box.begin[Z]) * pitch(Z);
}

Range Field::bytes_of(const Box& part, Address first) const {
  if (part.empty()) return {};
  const Index end = offset({part.end[X], part.end[Y] - 1, part.end[Z] - 1});
  return {first + chip::word_bytes * offset(part.begin), first + chip::word_bytes * end};
}

bool Field::is_like(const Field& other) const {
  const auto has_size = [&](int d) { return box.size(d) == other.box.size(d); };
  return home == other.home && words == other.words && has_size(X) && has_size(Y) && has_size(Z);
}

Box Field::with_whole_rows(const Box& part) const {
  const Box wide = part.with(X, box.begin[X], box.end[X]);
  const bool is_near = (wide.size(X) - part.size(X)) * words <= unused_words_in_a_row;
  return is_near && part.rows() > 1 && wide.holds(part) ? wide : part;
}

Box Reference::elements(const Box& iterations) const {
  Box box;
  for (int d : {X, Y, Z}) {
    box.begin[d] = offset[d] + (follows[d] == constant ? 0 : iterations.begin[follows[d]]);
    box.end[d] = offset[d] + (follows[d] == constant ? 1 : iterations.end[follows[d]]);
  }
  return box;
}

Box Reference::iterations(const Box& elements) const {
  const auto back = [&](const Triple& at) { return Triple{at[X] - offset[X], at[Y] - offset[Y], at[Z] - offset[Z]}; };
  return {back(elements.begin), back(elements.end)};
}

bool Stage::counts_once() const {
  return link && std::any_of(link->reductions.begin(), link->reductions.end(), [](const Reduction& each) {
           return each.combiner == Combiner::add || each.combiner == Combiner::mul ||
                  each.combiner == Combiner::bit_xor;
         });
}

std::optional<std::vector<Stage>> stages_of(const Call& call, const Link& link, std::vector<Field>& fields) {
  std::vector<Slice> slices;
  for (const List<Access>& accesses : {link.writes, link.reads}) {
    for (const Access& access : accesses) {
      const std::optional<Slice> slice = slice_of(call, link, access);
      if (!slice) return {};
      slices.push_back(*slice);
    }
  }
  const auto has_every_axis = [&](const Slice& slice) {
    return size_t(std::count_if(slice.axis.begin(), slice.axis.end(), [](int axis) { return axis >= 0; })) ==
           link.axes.size();
  };
  StageMaker maker(call, *std::find_if(slices.begin(), slices.end(), has_every_axis), fields);
  std::vector<Stage> stages;
  const bool is_whole = call.for_each_point(maker.components, [&](const Coordinates& at) {
    std::optional<Stage> stage = maker.stage(link, slices, at);
    if (!stage || stages.size() == most_parts) return false;
    stage->earlier_parts = stages.size();
    stages.push_back(std::move(*stage));
    return true;
  });
  return is_whole ? std::optional(std::move(stages)) : std::nullopt;
}

}  // namespace fortlift::aie::chain
