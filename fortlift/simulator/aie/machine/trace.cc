#include "trace.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "fortlift_chip.h"

namespace fortlift::simulator::trace {

bool is_recording = false;

namespace {

// A slice takes about 100 bytes.
constexpr int64_t kCyclesPerMicrosecond = chip::rates::hertz / 1e6;
constexpr int kMostSlices = 200000;
constexpr int kMostSlicesOfRow = 1000;  // in one launch

// The launchers' names for this process's MPI rank. Slurm sets its own in batch scripts too, so it needs a job step.
const char* mpi_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"}) {
    if (const char* rank = std::getenv(name)) return rank;
  }
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return tasks && std::atoi(tasks) > 1 ? std::getenv("SLURM_PROCID") : nullptr;
}

// Named as the host's runtime names the report.
std::string trace_path() {
  const char* value = std::getenv("FORTLIFT_TRACE");
  if (!value || !*value) return "";
  std::string path = value;
  if (char* directory = path[0] == '/' ? nullptr : getcwd(nullptr, 0)) {
    path = text(directory, "/", path);
    std::free(directory);
  }
  if (const char* rank = mpi_rank(); rank && path.rfind("/dev/", 0) != 0) {
    size_t dot = path.rfind('.');
    bool has_suffix = dot != std::string::npos && dot > path.rfind('/') + 1;
    path.insert(has_suffix ? dot : path.size(), text(".", std::atol(rank)));
  }
  return path;
}

struct Row {
  std::string group, name;
  int group_number;
  int slices = 0;  // in this launch
  int64_t hidden_start = 0, hidden_end = 0;
};

struct Timeline {
  std::string path = trace_path();
  std::FILE* file = nullptr;
  std::vector<Row> rows;
  int slices = 0;
  int64_t launch_start = 0;  // on the timeline
  int64_t offset = 0;        // of the timeline from the design's clock
};

// Never destroyed, since the host's own static objects may still launch.
Timeline& timeline() {
  static auto* only = new Timeline;
  return *only;
}

// The path is settled before the program can change directory.
[[maybe_unused]] const Timeline& timeline_at_start = timeline();

std::string quoted(const std::string& name) {
  std::string result = "\"";
  for (char letter : name) result += letter < ' ' || letter > '~' || letter == '"' || letter == '\\' ? '?' : letter;
  return result + '"';
}

// It formats by hand, since printf's decimal point depends on the program's locale.
std::string microseconds(int64_t nanoseconds) {
  return text(nanoseconds / 1000, ".", text(1000 + nanoseconds % 1000).substr(1));
}

void write_slice(int row, const std::string& name, int64_t start, int64_t end) {
  Timeline& line = timeline();
  int64_t from = start * 1000 / kCyclesPerMicrosecond, to = end * 1000 / kCyclesPerMicrosecond;
  std::string event =
      text(",\n{\"ph\":\"X\",\"pid\":", line.rows[row].group_number, ",\"tid\":", row + 1,
           ",\"ts\":", microseconds(from), ",\"dur\":", microseconds(to - from), ",\"name\":", quoted(name), "}");
  std::fputs(event.c_str(), line.file);
  ++line.slices;
}

void write_name(const char* kind, int row, const std::string& name) {
  std::fprintf(timeline().file, ",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":%s}}",
               timeline().rows[row].group_number, row + 1, kind, quoted(name).c_str());
}

int find_row(const std::string& group, const std::string& name) {
  std::vector<Row>& rows = timeline().rows;
  int count = rows.size(), group_number = count + 1;
  for (int row = 0; row < count; ++row) {
    if (rows[row].name == name) return row;
    if (rows[row].group == group) group_number = rows[row].group_number;
  }
  rows.push_back({group, name, group_number});
  if (group_number == count + 1) write_name("process_name", count, group + " (modelled time)");
  write_name("thread_name", count, name);
  return count;
}

void close_file() {
  Timeline& line = timeline();
  is_recording = false;
  line.path.clear();
  if (!line.file) return;
  std::fputs("\n]}\n", line.file);
  if (std::fclose(line.file)) std::perror("fortlift: cannot write FORTLIFT_TRACE");
  line.file = nullptr;
}

bool open_file() {
  Timeline& line = timeline();
  if (line.file || line.path.empty()) return line.file;
  line.file = std::fopen(line.path.c_str(), "we");
  if (!line.file) {
    std::perror(text("fortlift: cannot write the trace ", line.path).c_str());
    line.path.clear();
    return false;
  }
  std::fprintf(
      line.file,
      "{\"otherData\":{\"time\":\"modelled at %g GHz, not measured; the host's own time is left out\"},\n"
      "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_sort_index\",\"args\":{\"sort_index\":0}}",
      chip::rates::hertz / 1e9);
  std::atexit(close_file);
  return true;
}

}  // namespace

void Track::slice(const char* what, const std::string& subject, int64_t start, int64_t end) {
  Timeline& line = timeline();
  start = std::max(start + line.offset, line.launch_start);
  end += line.offset;
  if (end <= start) return;
  if (row_ < 0) row_ = find_row(group_, name_);
  Row& row = line.rows[row_];
  if (++row.slices <= kMostSlicesOfRow) return write_slice(row_, what + subject, start, end);
  if (row.slices == kMostSlicesOfRow + 1) row.hidden_start = start;
  row.hidden_end = end;
}

void begin_launch(const std::string& design, int64_t clock, int64_t reconfiguration, int64_t launch) {
  if (!open_file()) return;
  Timeline& line = timeline();
  int row = find_row("device", "launches");
  int64_t loaded = line.launch_start + reconfiguration;
  if (line.slices >= kMostSlices) {
    write_slice(row, "the trace is full, and later launches are left out", line.launch_start, loaded + launch);
    return close_file();
  }
  if (reconfiguration) write_slice(row, "load " + design, line.launch_start, loaded);
  write_slice(row, "launch", loaded, loaded + launch);
  line.launch_start = loaded + launch;
  line.offset = line.launch_start - clock;
  is_recording = true;
}

void end_launch(const std::string& design, int64_t clock) {
  Timeline& line = timeline();
  is_recording = false;
  write_slice(0, "run " + design, line.launch_start, clock + line.offset);
  line.launch_start = clock + line.offset;
  for (size_t number = 0; number < line.rows.size(); ++number) {
    Row& row = line.rows[number];
    if (int hidden = row.slices - kMostSlicesOfRow; hidden > 0) {
      write_slice(number, text(hidden, " more, not shown"), row.hidden_start, row.hidden_end);
    }
    row.slices = 0;
  }
}

}  // namespace fortlift::simulator::trace
