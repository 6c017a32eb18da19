// Why deferred loops fall due. Whoever may make them do so says what it is doing, for as long as it does that.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "fortlift_loop.h"

namespace fortlift {

// The innermost of a thread counts. docs/commands.md lists the causes.
class Occasion {
 public:
  // The place and the variable are as `decoded` takes them, or null.
  explicit Occasion(const char* cause, const char* place = nullptr, const char* variable = nullptr);
  Occasion(const Occasion&) = delete;
  ~Occasion();

  const char *const cause, *const place, *const variable;

 private:
  const Occasion* const outer_;
};

struct Ending {
  std::string cause, place, variable;

  static Ending of_this_occasion();
  bool operator<(const Ending& other) const {
    return std::tie(cause, place, variable) < std::tie(other.cause, other.place, other.variable);
  }
};

using Endings = std::map<Ending, Index>;  // with how often each has happened
std::string endings_json(const Endings& endings);

}  // namespace fortlift
