// The error that stops a run.
#pragma once

#include <cstdio>
#include <string>

namespace coral {

struct Fault {
  std::string cause;
};

template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* format, Arguments... arguments) {
  if constexpr (sizeof...(arguments) == 0) {
    throw Fault{format};
  } else {
    char text[300];
    std::snprintf(text, sizeof text, format, arguments...);
    throw Fault{text};
  }
}

}  // namespace coral
