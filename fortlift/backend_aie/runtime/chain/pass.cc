#include "chain/pass.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_fragments = 64;

}  // namespace

Boxes still_wanted(Boxes boxes, int field, const std::vector<Stage>& stages, size_t first) {
  for (size_t number = first; number < stages.size() && !boxes.empty() && boxes.size() < most_fragments; ++number) {
    // A loop's later parts read what was there before its first.
    for (size_t part = number; part == number || (part < stages.size() && stages[part].earlier_parts); ++part) {
      for (const Reference& read : stages[part].reads) {
        const auto is_read = [&](const Box& box) { return box.meets(read.elements(stages[part].iterations)); };
        if (read.field == field && std::any_of(boxes.begin(), boxes.end(), is_read)) return boxes;
      }
    }
    for (const Reference& write : stages[number].writes) {
      if (write.field != field) continue;
      Boxes left;
      for (const Box& box : boxes) {
        const Box lost = box & write.elements(stages[number].iterations);
        lost.empty() ? left.push_back(box) : box.around(lost, [&](const Box& part) { left.push_back(part); });
      }
      boxes = std::move(left);
    }
  }
  return boxes;
}

Pass::Pass(const std::vector<Field>& all_fields, const std::vector<Stage>& all_stages, size_t first, size_t end)
    : stages(all_stages.begin() + first, all_stages.begin() + end) {
  std::vector<int> numbers;
  const auto renumber = [&](Reference& reference) {
    const size_t own = std::find(numbers.begin(), numbers.end(), reference.field) - numbers.begin();
    if (own == numbers.size()) {
      numbers.push_back(reference.field);
      fields.push_back(all_fields[reference.field]);
      writes_.emplace_back();
    }
    reference.field = own;
  };
  for (int number = 0; number < int(stages.size()); ++number) {
    Stage& stage = stages[number];
    std::for_each(stage.reads.begin(), stage.reads.end(), renumber);
    std::for_each(stage.writes.begin(), stage.writes.end(), renumber);
    for (int which = 0; which < int(stage.writes.size()); ++which) {
      const Reference& write = stage.writes[which];
      writes_[write.field].push_back({number, which, write.elements(stage.iterations)});
    }
  }
  results.resize(fields.size());
  for (size_t field = 0; field < fields.size(); ++field) {
    Boxes written;
    for (const Write& write : writes_[field]) include(written, write.elements);
    for (const Box& box : still_wanted(written, numbers[field], all_stages, end)) include(results[field], box);
  }
}

void Pass::put_off_copies() {
  const auto is_mostly_stored = [&](int field) {
    return results[field].size() == 1 && 2 * results[field][0].volume() >= fields[field].box.volume();
  };
  for (int field = 0; field < int(fields.size()); ++field) {
    const auto is_source = [&](const Owed& each) { return each.source == field; };
    if (!is_mostly_stored(field) || std::any_of(owed.begin(), owed.end(), is_source)) continue;
    const Box box = results[field][0];
    std::vector<Source> found;
    find_sources(field, stages.size(), box, found);
    const Source& source = found[0];
    if (found.size() > 1 || source.stage != Source::memory || source.which == field || !is_mostly_stored(source.which))
      continue;
    const Triple& from = source.box.begin;
    owed.push_back(
        {field, source.which, box, {from[X] - box.begin[X], from[Y] - box.begin[Y], from[Z] - box.begin[Z]}});
    results[field].clear();
  }
}

void Pass::find_sources(int field, int stage, const Box& elements, std::vector<Source>& found) const {
  trace(field, stage, elements, 0, found);
}

// `shift` leads from a place in this field's rows to the place that was asked for.
void Pass::trace(int field, int stage, const Box& elements, Index shift, std::vector<Source>& found) const {
  if (stage < int(stages.size())) stage -= stages[stage].earlier_parts;
  const auto is_earlier = [&](const Write& write) { return write.stage < stage; };
  const auto later = std::partition_point(writes_[field].begin(), writes_[field].end(), is_earlier);
  trace_from(field, later - writes_[field].begin(), elements, shift, found);
}

void Pass::trace_from(int field, int writes, const Box& elements, Index shift, std::vector<Source>& found) const {
  while (writes > 0 && !writes_[field][writes - 1].elements.meets(elements)) --writes;
  if (writes == 0) return found.push_back({Source::memory, field, elements, elements.begin[X] + shift});

  const Write& write = writes_[field][writes - 1];
  const Stage& stage = stages[write.stage];
  const Box part = elements & write.elements, iterations = stage.writes[write.which].iterations(part);
  if (stage.copies()) {
    const Reference& read = stage.reads[write.which];
    const Box original = read.elements(iterations);
    trace(read.field, write.stage, original, shift + part.begin[X] - original.begin[X], found);
  } else {
    found.push_back({write.stage, write.which, iterations, part.begin[X] + shift});
  }
  elements.around(part, [&](const Box& rest) { trace_from(field, writes - 1, rest, shift, found); });
}

std::vector<Index> Pass::signature() const {
  std::vector<Index> words{Index(fields.size())};
  const auto add = [&](const auto& numbers) { words.insert(words.end(), numbers.begin(), numbers.end()); };
  const auto add_box = [&](const Box& box) { add(box.begin), add(box.end); };
  for (size_t field = 0; field < fields.size(); ++field) {
    add(List<Index>{fields[field].words, Index(results[field].size())});
    add_box(fields[field].box);
    std::for_each(results[field].begin(), results[field].end(), add_box);
  }
  for (const Owed& each : owed) words.push_back(each.source);
  for (const Stage& stage : stages) {
    add(List<Index>{reinterpret_cast<Index>(stage.link), stage.earlier_parts});
    add_box(stage.iterations);
    for (const auto* references : {&stage.reads, &stage.writes}) {
      for (const Reference& each : *references) words.push_back(each.field), add(each.follows), add(each.offset);
    }
    for (const Stage::Count& count : stage.counted) add(List<Index>{count.follows, count.offset});
  }
  return words;
}

}  // namespace fortlift::aie::chain
