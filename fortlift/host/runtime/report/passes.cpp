#include "report/passes.h"

#include <algorithm>
#include <list>

#include "report/json.h"
#include "report/records.h"
#include "report/report.h"
#include "report/seconds.h"

namespace fortlift {

struct PassRecord {
  PassRun sum;  // but the most fields, and the longest row
  Index runs = 0;
  Usage usage = {};
  Endings endings = {};
};

namespace {

constexpr std::size_t most_passes = 256;

std::list<PassRecord>& pass_records() {
  static auto& the_only = *new std::list<PassRecord>;
  return the_only;
}

bool are_of_one_pass(const PassRun& first, const PassRun& second) {
  const auto is_same_loop = [](const auto& a, const auto& b) { return a.place == b.place; };
  const auto is_same_use = [](const auto& a, const auto& b) {
    return a.name == b.name && !a.loaded == !b.loaded && !a.stored == !b.stored;
  };
  const auto equal = [](const auto& a, const auto& b, auto test) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), test);
  };
  return equal(first.loops, second.loops, is_same_loop) && equal(first.arrays, second.arrays, is_same_use);
}

// The loops of one time step, each with its arithmetic in all the steps.
std::vector<PassRun::Member> one_period(const std::vector<PassRun::Member>& loops) {
  const auto is_same_loop = [](const auto& a, const auto& b) { return a.place == b.place; };
  std::size_t period = 1;
  while (!std::equal(loops.begin() + period, loops.end(), loops.begin(), is_same_loop)) ++period;
  std::vector<PassRun::Member> step(loops.begin(), loops.begin() + period);
  for (std::size_t later = period; later < loops.size(); ++later)
    step[later % period].arithmetic += loops[later].arithmetic;
  return step;
}

std::string whole_number(double cycles) { return std::to_string(Index(cycles)); }

std::string estimate_json(const PassRun& sum) {
  return "{\"arithmetic\": " + whole_number(sum.arithmetic) + json::field("rows", whole_number(sum.rows)) +
         json::field("memory", whole_number(sum.memory)) + json::field("tasks", whole_number(sum.tasks)) + "}";
}

// The cores do both the arithmetic and the work around each row, while DMA goes on beside them.
const char* limit_of(const PassRun& sum) {
  if (sum.arithmetic + sum.rows < std::max(sum.memory, sum.tasks)) return sum.memory < sum.tasks ? "tasks" : "memory";
  return sum.arithmetic < sum.rows ? "rows" : "arithmetic";
}

std::string pass_json(const PassRecord& pass, const std::function<Index(const char*)>& number_of) {
  std::vector<std::string> loops, arithmetic, arrays;
  for (const PassRun::Member& loop : one_period(pass.sum.loops)) {
    loops.push_back(std::to_string(number_of(loop.place)));
    arithmetic.push_back(whole_number(loop.arithmetic));
  }
  for (const PassRun::Array& array : pass.sum.arrays) {
    arrays.push_back("{\"name\": " + json::quoted(array.name) + json::field("loaded", array.loaded) +
                     json::field("stored", array.stored) + "}");
  }
  const Usage& usage = pass.usage;
  const auto simulators = [](const char* name, const auto& value) {
    return runs_on_a_chip() ? json::field(name, "null") : json::field(name, value);
  };
  return "{\"loops\": " + json::array(loops) + json::field("length", pass.sum.loops.size()) +
         json::field("runs", pass.runs) + json::field("launches", usage.launches) +
         simulators("bytes_in", usage.bytes_in) + simulators("bytes_out", usage.bytes_out) +
         simulators("cycles", usage.cycles) + json::field("estimated_cycles", usage.estimated_cycles) +
         simulators("modelled_seconds", ModelledSeconds(usage, /*is_coral=*/false).of_a_loop()) +
         json::field("arrays", json::array(arrays)) + json::field("fields", pass.sum.fields) +
         json::field("row", pass.sum.row) + json::field("limit", json::quoted(limit_of(pass.sum))) +
         json::field("estimate", estimate_json(pass.sum)) + json::field("arithmetic", json::array(arithmetic)) +
         json::field("ended_by", endings_json(pass.endings)) + "}";
}

}  // namespace

PassRecord* record_of_pass(const PassRun& run) {
  RecordsLock lock;
  for (PassRecord& known : pass_records()) {
    if (are_of_one_pass(known.sum, run)) return &known;
  }
  return pass_records().size() < most_passes ? &pass_records().emplace_back(PassRecord{run}) : nullptr;
}

void record_pass(PassRecord* record, const PassRun& run, const Ending& ending) {
  if (!record) return;
  RecordsLock lock;
  ++record->endings[ending];
  PassRun& sum = record->sum;
  if (record->runs++ == 0) {
    sum = run;
    return;
  }
  for (std::size_t i = 0; i < run.loops.size(); ++i) sum.loops[i].arithmetic += run.loops[i].arithmetic;
  for (std::size_t i = 0; i < run.arrays.size(); ++i) {
    sum.arrays[i].loaded += run.arrays[i].loaded;
    sum.arrays[i].stored += run.arrays[i].stored;
  }
  for (auto part : {&PassRun::arithmetic, &PassRun::rows, &PassRun::memory, &PassRun::tasks}) sum.*part += run.*part;
  for (auto most : {&PassRun::fields, &PassRun::row}) sum.*most = std::max(sum.*most, run.*most);
}

void record_pass_work(PassRecord* record, const Usage& usage) {
  if (!record) return;
  RecordsLock lock;
  add_usage(record->usage, usage);
}

std::string passes_json(const std::function<Index(const char*)>& number_of) {
  std::vector<std::string> all;
  for (const PassRecord& pass : pass_records()) {
    if (pass.runs) all.push_back(pass_json(pass, number_of));
  }
  return json::lines(all);
}

void forget_passes() { pass_records().clear(); }

}  // namespace fortlift
