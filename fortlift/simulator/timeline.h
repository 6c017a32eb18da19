// FORTLIFT_TRACE: the modelled timeline of either simulator, in the JSON that Perfetto and Chrome's viewer read.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace fortlift::simulator {

class Timeline;
inline Timeline& timeline();

// Launches follow one another. Times are in nanoseconds.
class Timeline {
 public:
  // Whether the launch is to be recorded. `time` says what the device's nanoseconds are.
  bool begin_launch(const std::string& time) {
    if (!open(time)) return false;
    launches_ = row("device", "launches");
    if (slices_ < kMostSlices) return true;
    pass("the trace is full, and later launches are left out", 1000);
    close();
    return false;
  }

  // Time that goes by before the run.
  void pass(const std::string& name, int64_t duration) {
    write_slice(launches_, name, now_, now_ + duration);
    now_ += duration;
  }

  void end_launch(const std::string& name, int64_t duration) {
    pass(name, duration);
    for (size_t number = 0; number < rows_.size(); ++number) {
      Row& each = rows_[number];
      if (int64_t hidden = each.slices - kMostSlicesOfRow; hidden > 0)
        write_slice(number, std::to_string(hidden) + " more, not shown", each.hidden_start, each.hidden_end);
      each.slices = 0;
    }
  }

  // During a run, this is its start.
  int64_t now() const { return now_; }

  int row(const std::string& group, const std::string& name) {
    int count = rows_.size(), group_number = count + 1;
    for (int number = 0; number < count; ++number) {
      if (rows_[number].name == name) return number;
      if (rows_[number].group == group) group_number = rows_[number].group_number;
    }
    rows_.push_back({group, name, group_number});
    if (group_number == count + 1) write_name("process_name", count, group + " (modelled time)");
    write_name("thread_name", count, name);
    return count;
  }

  void slice(int number, const std::string& name, int64_t start, int64_t end) {
    Row& own = rows_[number];
    if (++own.slices <= kMostSlicesOfRow) return write_slice(number, name, start, end);
    if (own.slices == kMostSlicesOfRow + 1) own.hidden_start = start;
    own.hidden_end = end;
  }

 private:
  // A slice takes about 100 bytes.
  static constexpr int kMostSlices = 200000;
  static constexpr int kMostSlicesOfRow = 1000;  // in one launch

  struct Row {
    std::string group, name;
    int group_number;
    int64_t slices = 0;  // in this launch
    int64_t hidden_start = 0, hidden_end = 0;
  };

  // The launchers' names for this process's MPI rank. Slurm sets its own in batch scripts too, so it needs a job step.
  static const char* mpi_rank() {
    for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"}) {
      if (const char* rank = std::getenv(name)) return rank;
    }
    const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
    return tasks && std::atoi(tasks) > 1 ? std::getenv("SLURM_PROCID") : nullptr;
  }

  // Named as the host's runtime names the report.
  static std::string wanted_path() {
    const char* value = std::getenv("FORTLIFT_TRACE");
    if (!value || !*value) return "";
    std::string path = value;
    if (char* directory = path[0] == '/' ? nullptr : getcwd(nullptr, 0)) {
      path = directory + ("/" + path);
      std::free(directory);
    }
    if (const char* rank = mpi_rank(); rank && path.rfind("/dev/", 0) != 0) {
      size_t dot = path.rfind('.');
      bool has_suffix = dot != std::string::npos && dot > path.rfind('/') + 1;
      path.insert(has_suffix ? dot : path.size(), "." + std::to_string(std::atol(rank)));
    }
    return path;
  }

  static std::string quoted(const std::string& name) {
    std::string result = "\"";
    for (char letter : name) result += letter < ' ' || letter > '~' || letter == '"' || letter == '\\' ? '?' : letter;
    return result + '"';
  }

  // It formats by hand, since printf's decimal point depends on the program's locale.
  static std::string microseconds(int64_t nanoseconds) {
    return std::to_string(nanoseconds / 1000) + "." + std::to_string(1000 + nanoseconds % 1000).substr(1);
  }

  void write_slice(int number, const std::string& name, int64_t start, int64_t end) {
    std::fprintf(file_, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%s,\"dur\":%s,\"name\":%s}",
                 rows_[number].group_number, number + 1, microseconds(start).c_str(), microseconds(end - start).c_str(),
                 quoted(name).c_str());
    ++slices_;
  }

  void write_name(const char* kind, int number, const std::string& name) {
    std::fprintf(file_, ",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":%s}}",
                 rows_[number].group_number, number + 1, kind, quoted(name).c_str());
  }

  bool open(const std::string& time) {
    if (file_ || path_.empty()) return file_;
    file_ = std::fopen(path_.c_str(), "we");
    if (!file_) {
      std::perror(("fortlift: cannot write the trace " + path_).c_str());
      path_.clear();
      return false;
    }
    std::fprintf(
        file_,
        "{\"otherData\":{\"time\":%s},\n"
        "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_sort_index\",\"args\":{\"sort_index\":0}}",
        quoted(time + "; the host's own time is left out").c_str());
    std::atexit([] { timeline().close(); });
    return true;
  }

  void close() {
    path_.clear();
    if (!file_) return;
    std::fputs("\n]}\n", file_);
    if (std::fclose(file_)) std::perror("fortlift: cannot write FORTLIFT_TRACE");
    file_ = nullptr;
  }

  std::string path_ = wanted_path();
  std::FILE* file_ = nullptr;
  std::vector<Row> rows_;
  int launches_ = 0, slices_ = 0;
  int64_t now_ = 0;
};

// Never destroyed, since the host's own static objects may still launch.
inline Timeline& timeline() {
  static auto* only = new Timeline;
  return *only;
}

// The path is settled before the program can change directory.
inline const Timeline& timeline_at_start = timeline();

}  // namespace fortlift::simulator
