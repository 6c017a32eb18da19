#include "chain/record.h"

#include "chain/estimate.h"
#include "report/copies.h"
#include "report/records.h"
#include "report/report.h"

namespace fortlift::aie::chain {
namespace {

// The name that the first of these loops to use each field has for it.
std::map<Address, const char*> names_of_fields(const std::vector<Waiting>& runs, size_t first, size_t end) {
  std::map<Address, const char*> names;
  for (size_t loop = first; loop < end; ++loop) {
    const Waiting& run = runs[loop];
    const auto add = [&](const std::vector<Reference>& references, const List<Access>& accesses) {
      for (size_t k = 0; k < references.size(); ++k)
        names.emplace(run.fields[references[k].field].home,
                      nth(run.loop->nest.variables, nth(accesses, k).variable).name);
    };
    for (const Stage& stage : run.stages) {
      add(stage.reads, stage.link->reads);
      add(stage.writes, stage.link->writes);
    }
  }
  return names;
}

// The components of an array count together. One dummy may stand for many arrays, so a directive's name comes first.
std::vector<PassRun::Array> arrays_of(const Pass& pass, const Plan& plan, const std::map<Address, const char*>& names) {
  std::vector<PassRun::Array> arrays;
  for (size_t number = 0; number < pass.fields.size(); ++number) {
    const Field& field = pass.fields[number];
    std::string name = mapped_name(pointer_to(field.home));
    if (name.empty()) name = names.at(field.home);
    auto array = std::find_if(arrays.begin(), arrays.end(), [&](const auto& each) { return each.name == name; });
    if (array == arrays.end()) array = arrays.insert(array, {name, 0, 0});
    array->loaded += plan.effort.loaded[number] * field.words * word_bytes;
    for (const Box& box : plan.storage.boxes[number]) array->stored += box.volume() * field.words * word_bytes;
  }
  return arrays;
}

}  // namespace

RecordedPass::RecordedPass(const Chain& chain, const std::vector<Waiting>& runs, size_t first, size_t end,
                           const Pass& pass, const Plan& plan) {
  if (!reporting()) return;
  for (size_t loop = first; loop < end; ++loop) {
    double arithmetic = 0;
    for (const Stage& stage : runs[loop].stages) {
      arithmetic += arithmetic_cycles(stage);
      run_.row = std::max(run_.row, stage.iterations.size(X));
    }
    run_.loops.push_back({runs[loop].place, arithmetic});
  }
  run_.arrays = arrays_of(pass, plan, names_of_fields(runs, first, end));
  run_.fields = pass.fields.size();
  const CycleParts& parts = plan.effort.cycles;
  run_.arithmetic = parts.arithmetic, run_.rows = parts.rows, run_.memory = parts.memory, run_.tasks = parts.tasks;
  if (end == chain.loops()) {
    ending_ = Ending::of_this_occasion();
  } else {
    ending_.cause = chain.link(end).design == chain.link(first).design ? "pass_full" : "design";
  }
  record = record_of_pass(run_);
}

void RecordedPass::count() const {
  record_pass(record, run_, ending_);
  for (const PassRun::Member& loop : run_.loops) record_chained_run(loop.place);
}

void record_refusal(const Loop& loop, const Call& call, const char* place) {
  if (!reporting()) return;
  if (!loop.link.design) return record_run_alone(place, {"no_kernel", "", ""});
  for (const List<Access>& accesses : {loop.link.writes, loop.link.reads}) {
    for (const Access& access : accesses) {
      if (!call.variables()[access.variable].is_hidden)
        return record_run_alone(place, {"host_memory", "", call.variable(access).name});
    }
  }
  record_run_alone(place, {"layout", "", ""});
}

void record_run_by_itself(const Waiting& run) {
  if (reporting()) record_run_alone(run.place, Ending::of_this_occasion());
}

}  // namespace fortlift::aie::chain
