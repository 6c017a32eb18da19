#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "fortlift_loop.h"
#include "launch/deferral.h"

namespace fortlift {

void fail(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  std::fputs("fortlift: error: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
  abandon_deferred_work();
  std::exit(1);
}

}  // namespace fortlift
