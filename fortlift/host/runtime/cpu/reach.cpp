#include "cpu/reach.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/table.h"

namespace fortlift {
namespace {

using Describer = void(Index number);

// A key stands for one of these three.
struct Meaning {
  std::vector<Item> statics;
  Describer* describer = nullptr;  // a procedure of a module, which describes that variable as it is now
  Index number = 0;
  std::vector<const char*> keys;  // what each procedure of this name reaches
};

std::map<std::string, Meaning>& meanings() {
  static auto& instance = *new std::map<std::string, Meaning>;
  return instance;
}

void add_variables(const Meaning& meaning, Reached& reached) {
  reached.items.insert(reached.items.end(), meaning.statics.begin(), meaning.statics.end());
  if (!meaning.describer) return;
  meaning.describer(meaning.number);
  for (Item& item : take_items()) reached.items.push_back(std::move(item));
}

void add_keys(const char* keys, std::set<std::string>& seen, Reached& reached) {
  const std::string text = decoded(keys);
  for (std::size_t at = 0, end; at < text.size(); at = end + 1) {
    end = std::min(text.find(' ', at), text.size());
    const auto [key, is_new] = seen.insert(text.substr(at, end - at));
    if (!is_new) continue;
    if (*key == "declared") {
      for (const auto& [name, meaning] : meanings()) add_variables(meaning, reached);
    } else if (const auto found = meanings().find(*key); found != meanings().end()) {
      add_variables(found->second, reached);
      for (const char* more : found->second.keys) add_keys(more, seen, reached);
    } else if (*key == "anything" || key->rfind("procedure:", 0) == 0 || key->rfind("common:", 0) == 0) {
      reached.is_unbounded = true;  // it lacks the `declare target` that would have told of it
    }
  }
}

}  // namespace

Reached reached_by(const char* keys) {
  Reached reached;
  std::set<std::string> seen;
  add_keys(keys, seen, reached);
  for (Item& item : reached.items) item.roles |= exposed;
  return reached;
}

void remember_static(const Item& item) {
  std::vector<Item>& known = meanings()[decoded(item.name)].statics;
  const auto is_same = [&](const Item& each) { return each.span.contains(item.span); };
  if (std::none_of(known.begin(), known.end(), is_same)) known.push_back(item);
}

extern "C" {

// These are called before the program starts.
void fortlift_variable(const char* key, Describer* describer, Index number) {
  DeviceLock lock;
  Meaning& meaning = meanings()[decoded(key)];
  meaning.describer = describer;
  meaning.number = number;
}

void fortlift_procedure(const char* key, const char* keys) {
  DeviceLock lock;
  meanings()[decoded(key)].keys.push_back(keys);
}

}  // extern "C"
}  // namespace fortlift
