#include "report/occasion.h"

#include <utility>

#include "data/item.h"
#include "report/json.h"
#include "report/records.h"

namespace fortlift {
namespace {

thread_local const Occasion* innermost_occasion = nullptr;

}  // namespace

Occasion::Occasion(const char* cause, const char* place, const char* variable)
    : cause(cause), place(place), variable(variable), outer_(std::exchange(innermost_occasion, this)) {}

Occasion::~Occasion() { innermost_occasion = outer_; }

Ending Ending::of_this_occasion() {
  const Occasion* const now = innermost_occasion;
  if (!now) return {"other", "", ""};
  return {now->cause, now->place ? decoded(now->place) : "", now->variable ? decoded(now->variable) : ""};
}

std::string endings_json(const Endings& endings) {
  std::vector<std::string> all;
  for (const auto& [ending, count] : endings) {
    all.push_back("{\"cause\": " + json::quoted(ending.cause) + place_fields(ending.place) +
                  json::field("variable", json::quoted_or_null(ending.variable)) + json::field("count", count) + "}");
  }
  return json::array(all);
}

}  // namespace fortlift
