#include "launch/team.h"

#include <atomic>
#include <string>

#include "device.h"
#include "report/report.h"

extern "C" {
void GOMP_barrier();
void* GOMP_single_copy_start();
void GOMP_single_copy_end(void* data);
}

namespace fortlift {
namespace {

struct Gathering {
  std::string data;
  std::atomic<int> attending;
  std::atomic<bool> is_alike{true};
  bool verdict = false;
};

// A scalar that is only read may be a thread's own, if its value is the same. Anything else must be shared, but for
// what the loop changes only in a copy, and what it reduces into. A check could not compare one thread's part of that.
std::string data_of(const std::vector<Item>& items) {
  std::string data;
  for (const Item& item : items) {
    if (item.combiner != Combiner::none && !checking()) continue;
    data += data_of(item.rows);
    if (item.array.rank == 0 && (!item.has(written) || item.has(temporary))) {
      data.append(item.span.begin, item.span.end);
    } else if (!item.has(temporary)) {
      data.append(reinterpret_cast<const char*>(&item.span.begin), sizeof(char*));
    }
  }
  return data;
}

}  // namespace

bool decide_for_team(const std::vector<Item>& items, const std::function<bool(bool)>& lead) {
  const int threads = omp_get_num_threads();
  if (threads == 1) return lead(true);
  auto* gathering = static_cast<Gathering*>(GOMP_single_copy_start());
  const bool leads = !gathering;
  if (leads) {
    gathering = new Gathering{data_of(items), threads};
    GOMP_single_copy_end(gathering);
  } else if (data_of(items) != gathering->data) {
    gathering->is_alike = false;
  }
  GOMP_barrier();
  if (leads) gathering->verdict = lead(gathering->is_alike);
  GOMP_barrier();
  const bool verdict = gathering->verdict;
  if (--gathering->attending == 0) delete gathering;
  return verdict;
}

void wait_for_team() { GOMP_barrier(); }

}  // namespace fortlift
