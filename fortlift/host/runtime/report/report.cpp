#include "report/report.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <tuple>

#include "data/item.h"
#include "fortlift_chip.h"
#include "report/copies.h"
#include "report/json.h"
#include "report/passes.h"
#include "report/records.h"
#include "report/seconds.h"
#include "report/sizes.h"

// The link line defines this for a program whose AIE loops run on the NPU.
extern "C" __attribute__((weak)) void fortlift_linked_with_xrt();

namespace fortlift {
namespace {

using json::field, json::number, json::quoted;

struct LoopRecord {
  std::string device = "host", reason, routine, most_staged;
  Index runs = 0, host_runs = 0, chained_runs = 0, checked_runs = 0, checked_chains = 0;
  Usage usage = {};
  Mixture mixture = {};
  std::vector<std::string> options;
  RunSizes sizes;
  Endings alone;
  long line = 0;
  Index number = 0;  // in the report
  const LoopRecord* fused_into = nullptr;
  bool remarked = false;
  Difference absolute, relative;
};

struct LoopPlace {
  std::string file;
  long line;
  std::string checksum;  // of the file, since files in different folders may have been compiled under one name
  bool operator<(const LoopPlace& other) const {
    return std::tie(file, line, checksum) < std::tie(other.file, other.line, other.checksum);
  }
};

// The launchers' names for this process's MPI rank. Slurm sets its own in batch scripts too, so it needs a job step.
const char* mpi_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"}) {
    if (const char* rank = std::getenv(name)) return rank;
  }
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return tasks && std::atoi(tasks) > 1 ? std::getenv("SLURM_PROCID") : nullptr;
}

// Absolute, since the program may change directory.
std::string output_path(const char* variable) {
  const char* value = std::getenv(variable);
  if (!value || !*value) return "";
  std::string path = value;
  if (char* directory = path[0] == '/' ? nullptr : getcwd(nullptr, 0)) {
    path = std::string(directory) + "/" + path;
    std::free(directory);
  }
  if (const char* rank = mpi_rank(); rank && path.rfind("/dev/", 0) != 0) {
    std::size_t dot = path.rfind('.');
    bool has_suffix = dot != std::string::npos && dot > path.rfind('/') + 1;
    path.insert(has_suffix ? dot : path.size(), "." + std::to_string(std::atol(rank)));
  }
  return path;
}

struct Records {
  std::string report_path = output_path("FORTLIFT_REPORT"), check_path = output_path("FORTLIFT_CHECK");
  std::map<LoopPlace, LoopRecord> loops;
  std::map<const char*, LoopRecord*> by_address;  // places are constants of the program
};

// Never destroyed: other threads may still be at work when one of them stops the program.
Records& records() {
  static Records* const instance = new Records;
  return *instance;
}

std::atomic<Index> flushed_bytes{0}, copied_bytes{0};

LoopRecord& record_of(const char* place) {
  LoopRecord*& record = records().by_address[place];
  if (!record) {
    std::string text = decoded(place);
    std::size_t colon = text.rfind(':');
    const long line = std::atol(text.c_str() + colon + 1);
    const char* second = place;
    while (*second++ != '$') continue;
    std::vector<std::string> origin(1);  // the checksum, the routine and the options; a model has none
    for (const char each : decoded(second)) each == ' ' ? void(origin.emplace_back()) : origin.back().push_back(each);
    record = &records().loops[{text.substr(0, colon), line, origin[0]}];
    record->line = line;
    if (origin.size() > 1) record->routine = origin[1];
    if (origin.size() > 2) record->options.assign(origin.begin() + 2, origin.end());
  }
  return *record;
}

void add_to_loop(LoopRecord& loop, const Usage& usage) {
  add_usage(loop.usage, usage);
  if (usage.most_staged_bytes <= loop.usage.most_staged_bytes) return;
  loop.usage.most_staged_bytes = usage.most_staged_bytes;
  loop.most_staged = usage.most_staged;
}

std::string mixture_fields(const Mixture& mixture) {
  const double share = mixture.iterations ? double(mixture.cpu_iterations) / mixture.iterations : 0;
  return field("cpu_share", number(share)) + field("iterations", mixture.iterations) +
         field("cpu_iterations", mixture.cpu_iterations) + field("cpu_seconds", number(mixture.cpu_seconds)) +
         field("device_seconds", number(mixture.device_seconds)) + field("split_seconds", number(mixture.seconds));
}

std::string report_fields(const LoopRecord& loop) {
  const Usage& usage = loop.usage;
  const Usage& seen = loop.fused_into ? loop.fused_into->usage : usage;
  const bool mostly_vectors = seen.vector_elements / 9 >= seen.scalar_elements;  // 90% or more
  const bool vectorized = loop.runs > loop.host_runs && mostly_vectors;
  const bool on_chip = runs_on_a_chip() && loop.device == "aie";
  const ModelledSeconds seconds(usage, loop.device == "coral");
  const auto simulators = [&](const char* name, const auto& value) {  // only a simulator sees these
    return on_chip ? field(name, "null") : field(name, value);
  };
  const std::string chained = "{\"runs\": " + std::to_string(loop.chained_runs) +
                              simulators("cycles", usage.chained_cycles) +
                              field("estimated_cycles", usage.estimated_cycles) + "}";
  std::vector<std::string> options;
  for (const std::string& option : loop.options) options.push_back(quoted(option));
  return field("routine", json::quoted_or_null(loop.routine)) + field("options", json::array(options)) +
         field("device", quoted(loop.device)) + field("reason", loop.host_runs ? quoted(loop.reason) : "null") +
         field("runs", loop.runs) + field("host_runs", loop.host_runs) +
         simulators("vectorized", vectorized ? "true" : "false") +
         simulators("cores", __builtin_popcount(usage.cores)) + field("launches", usage.launches) +
         simulators("bytes_in", usage.bytes_in) + simulators("bytes_out", usage.bytes_out) +
         field("bytes_staged", usage.bytes_staged) + simulators("cycles", usage.cycles) +
         field("reconfigurations", usage.reconfigurations) + simulators("modelled_seconds", seconds.of_a_loop()) +
         (usage.bytes_staged ? field("staging_seconds", number(seconds.staging)) : "") +
         (loop.most_staged.empty() ? "" : field("staged", quoted(loop.most_staged))) +
         field("real8", loop.sizes.has_doubles ? "true" : "false") + field("sizes", loop.sizes.json()) +
         field("assumed_cpu", loop.sizes.cpu.json()) + (loop.chained_runs ? field("chained", chained) : "") +
         field("alone", endings_json(loop.alone)) +
         (loop.fused_into ? field("fused_into", loop.fused_into->line) : "") +
         (cpu_share_asked() ? mixture_fields(loop.mixture) : "");
}

std::string worst(const Difference& difference) {
  if (difference.size == 0) return "null";
  std::vector<std::string> index;
  for (Index subscript : difference.index) index.push_back(std::to_string(subscript));
  return "{\"difference\": " + number(difference.size) + field("variable", quoted(difference.variable)) +
         field("index", json::array(index)) + field("device", number(difference.device)) +
         field("cpu", number(difference.cpu)) + field("chained", difference.is_of_a_chain ? "true" : "false") + "}";
}

std::string check_fields(const LoopRecord& loop) {
  if (!loop.checked_runs) return "";
  return field("runs", loop.checked_runs) + field("chains", loop.checked_chains) +
         field("absolute", worst(loop.absolute)) + field("relative", worst(loop.relative));
}

std::string loops_field(std::string (*fields_of)(const LoopRecord&)) {
  std::vector<std::string> loops;
  for (const auto& [place, loop] : records().loops) {
    const std::string fields = fields_of(loop);
    if (!fields.empty()) loops.push_back("{\"file\": " + quoted(place.file) + field("line", place.line) + fields + "}");
  }
  return field("loops", json::lines(loops));
}

std::string report_members() {
  Index reconfigurations = 0, loops = 0;
  ModelledSeconds seconds = ModelledSeconds::of_host_work(flushed_bytes, copied_bytes);
  CpuCost cpu;
  for (auto& [place, loop] : records().loops) {
    loop.number = loops++;
    reconfigurations += loop.usage.reconfigurations;
    seconds += ModelledSeconds(loop.usage, loop.device == "coral");
    cpu += loop.sizes.cpu;
  }
  const std::string passes = passes_json([](const char* place) { return record_of(place).number; });
  return field("runtime", quoted(runs_on_a_chip() ? "xrt" : "sim")) +
         field("chip", quoted(seconds.is_coral ? "coral" : chip::model)) + field("reconfigurations", reconfigurations) +
         field("modelled_seconds", runs_on_a_chip() ? "null" : seconds.of_a_program()) +
         field("assumed_cpu", cpu.json()) + loops_field(report_fields) + field("chains", passes) +
         field("copies", copies_json());
}

void write(const std::string& path, const std::string& members) {
  std::FILE* file = std::fopen(path.c_str(), "w");
  if (file) std::fprintf(file, "{\"format\": 1%s}\n", members.c_str());
  if (!file || std::fclose(file) != 0) {
    std::fprintf(stderr, "fortlift: cannot write %s: %s\n", path.c_str(), std::strerror(errno));
  }
}

}  // namespace

// Each shared library may carry a copy of the runtime. As this name is external, all report the copy that is in use.
void write_at_exit() {
  const Occasion occasion("exit");
  finish_deferred_work();
  RecordsLock lock;
  if (reporting()) write(records().report_path, report_members());
  if (checking()) write(records().check_path, loops_field(check_fields));
}

[[maybe_unused]] static const int registered = (records(), std::atexit(write_at_exit));

void write_report_and_start_afresh() {
  write_at_exit();
  RecordsLock lock;
  records().loops.clear();
  records().by_address.clear();
  flushed_bytes = copied_bytes = 0;
  forget_passes();
  forget_copies();
}

void add_usage(Usage& sum, const Usage& usage) {
  for (Index Usage::* counter :
       {&Usage::launches, &Usage::reconfigurations, &Usage::bytes_in, &Usage::bytes_out, &Usage::bytes_staged,
        &Usage::cycles, &Usage::vector_elements, &Usage::scalar_elements, &Usage::first_loads, &Usage::change_cycles,
        &Usage::chained_cycles, &Usage::estimated_cycles}) {
    sum.*counter += usage.*counter;
  }
  sum.cores |= usage.cores;
}

void record_host_work(HostWork work, Index bytes) { (work == HostWork::flush ? flushed_bytes : copied_bytes) += bytes; }

Index bytes_flushed_so_far() { return flushed_bytes; }

void record_device_run(const char* place, const char* device, const Usage& usage) {
  RecordsLock lock;
  LoopRecord& loop = record_of(place);
  if (loop.runs == loop.host_runs) loop.device = decoded(device);  // its first run there
  ++loop.runs;
  add_to_loop(loop, usage);
  if (usage.nest && reporting()) loop.sizes.add(*usage.nest, usage.extents);
}

void record_chained_run(const char* place) {
  RecordsLock lock;
  ++record_of(place).chained_runs;
}

void record_run_alone(const char* place, const Ending& why) {
  RecordsLock lock;
  ++record_of(place).alone[why];
}

void record_deferred_work(const char* place, const Usage& usage) {
  RecordsLock lock;
  add_to_loop(record_of(place), usage);
}

void record_fused_run(const char* place, const char* device, const char* into) {
  record_device_run(place, device, {});
  RecordsLock lock;
  record_of(place).fused_into = &record_of(into);
}

void record_mixture(const char* place, const Mixture& mixture) {
  RecordsLock lock;
  Mixture& sum = record_of(place).mixture;
  sum.iterations += mixture.iterations;
  sum.cpu_iterations += mixture.cpu_iterations;
  sum.cpu_seconds += mixture.cpu_seconds;
  sum.device_seconds += mixture.device_seconds;
  sum.seconds += mixture.seconds;
}

void record_host_run(const char* place, const std::string& reason, bool say_so) {
  RecordsLock lock;
  LoopRecord& loop = record_of(place);
  ++loop.runs;
  if (loop.host_runs++ == 0) loop.reason = reason;
  if (say_so && !loop.remarked) {
    loop.remarked = true;
    std::fprintf(stderr, "%s: kept on the CPU: %s\n", decoded(place).c_str(), reason.c_str());
  }
}

void record_check(const char* place, const Difference& absolute, const Difference& relative) {
  RecordsLock lock;
  LoopRecord& loop = record_of(place);
  ++(absolute.is_of_a_chain ? loop.checked_chains : loop.checked_runs);
  if (absolute.size > loop.absolute.size) loop.absolute = absolute;
  if (relative.size > loop.relative.size) loop.relative = relative;
}

bool checking() { return !records().check_path.empty(); }
bool reporting() { return !records().report_path.empty(); }
bool runs_on_a_chip() { return fortlift_linked_with_xrt; }

std::string place_fields(const std::string& place) {
  const std::size_t colon = place.rfind(':');
  if (colon == std::string::npos) return field("file", "null") + field("line", "null");
  return field("file", quoted(place.substr(0, colon))) + field("line", std::atol(place.c_str() + colon + 1));
}

}  // namespace fortlift
