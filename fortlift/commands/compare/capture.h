// Stands between a program and one of its device loops, and saves the variables before and after the first run.
#pragma once

#include <cstdio>
#include <string>

#include "fortlift_loop.h"

namespace fortlift::capture {

struct Loop {
  DeviceLoop* run;
  const char* stem;  // of the files, which go in the folder that FORTLIFT_CAPTURE names
  std::initializer_list<int> element_bytes;
  bool done = false;
};

// Saves the elements in Fortran's order. One that is not mapped is written as zeros.
inline void save(std::FILE* file, const Argument& variable, int bytes, int dimension, const char* element) {
  if (dimension < 0) {
    const char zeros[8] = {};
    std::fwrite(variable.begin <= element && element + bytes <= variable.end ? element : zeros, bytes, 1, file);
    return;
  }
  const Index stride = variable.stride[dimension];
  const bool is_assumed_size = variable.extent[dimension] == 0 && dimension + 1 == variable.rank && stride > 0;
  const Index extent = is_assumed_size ? (variable.end - variable.base) / stride : variable.extent[dimension];
  for (Index k = 0; k < extent; ++k) save(file, variable, bytes, dimension - 1, element + k * stride);
}

inline std::FILE* open(const std::string& name, const char* mode) {
  const std::string path = std::getenv("FORTLIFT_CAPTURE") + ("/" + name);
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (!file) fail("cannot write %s", path.c_str());
  return file;
}

inline void save_all(const Loop& loop, const Argument* arguments, const char* when) {
  for (size_t number = 0; number < loop.element_bytes.size(); ++number) {
    std::FILE* file = open(loop.stem + ("." + std::to_string(number)) + when, "wb");
    const Argument& variable = arguments[number];
    touch(variable, Touch::reads);
    save(file, variable, loop.element_bytes.begin()[number], variable.rank - 1, variable.base);
    if (std::fclose(file)) fail("cannot save the data of a loop");
  }
}

inline const char* run(Loop& loop, const Argument* arguments, Usage* usage) {
  if (loop.done) return loop.run(arguments, usage);
  usage->place = nullptr;  // this run is measured alone, so it is not deferred
  finish_deferred_work();
  save_all(loop, arguments, ".before");
  const Usage before = *usage;
  const char* refusal = loop.run(arguments, usage);
  if (refusal || usage->launches == before.launches) return refusal;
  loop.done = true;
  save_all(loop, arguments, ".after");
  std::FILE* log = open("runs", "a");
  std::fprintf(log, "%s %ld %ld %ld %ld %u\n", loop.stem, usage->cycles - before.cycles,
               usage->bytes_in - before.bytes_in, usage->bytes_out - before.bytes_out,
               usage->launches - before.launches, usage->cores);
  std::fclose(log);
  return nullptr;
}

}  // namespace fortlift::capture
