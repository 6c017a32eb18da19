// The distinct passes that chains have run as, and what each has cost.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/occasion.h"

namespace fortlift {

// One run of a pass.
struct PassRun {
  struct Member {
    const char* place;
    double arithmetic;  // an estimate of its cycles
  };
  struct Array {
    std::string name;
    Index loaded, stored;  // bytes
  };
  std::vector<Member> loops;
  std::vector<Array> arrays;
  Index fields, row;
  double arithmetic, rows, memory, tasks;  // estimates of the cycles that each would take if it were all
};

// Runs of the same loops are of one pass if they load and store the same arrays. Null if there are too many passes.
struct PassRecord;
PassRecord* record_of_pass(const PassRun& run);
// These do nothing with null.
void record_pass(PassRecord* record, const PassRun& run, const Ending& ending);
void record_pass_work(PassRecord* record, const Usage& usage);

// These need the records' lock. The function gives the number of a loop in the report.
std::string passes_json(const std::function<Index(const char* place)>& number_of);
void forget_passes();

}  // namespace fortlift
