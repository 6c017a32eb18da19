#include "cpu/turns.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "cpu/threads.h"
#include "data/table.h"
#include "device.h"

namespace fortlift {
namespace {

// Changes the sides over at intervals, since either may be waiting for the other: for a lock that it holds, say.
// Nothing is allocated or freed under its mutex, because a paused thread may hold the allocator's lock.
class Umpire {
 public:
  Umpire() : thread_([this] { alternate(); }) {
    const std::lock_guard lock(mutex_);
    threads_.let_run(Running::region);
  }

  ~Umpire() {
    {
      const std::lock_guard lock(mutex_);
      is_over_ = true;
      threads_.let_run(Running::all);
    }
    over_.notify_one();
    thread_.join();
  }

  void begin(const Exchange& exchange) {
    std::list<const Exchange*> added{&exchange};
    const std::lock_guard lock(mutex_);
    exchange.swap_bytes();
    exchanges_.splice(exchanges_.end(), added);
  }

  void end(const Exchange& exchange) {
    std::list<const Exchange*> removed;
    const std::lock_guard lock(mutex_);
    exchange.swap_bytes();
    const auto found = std::find(exchanges_.begin(), exchanges_.end(), &exchange);
    if (found != exchanges_.end()) removed.splice(removed.end(), exchanges_, found);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::duration shortest_turn = std::chrono::milliseconds(10);

  void alternate() {
    Threads::stand_aside();
    std::unique_lock lock(mutex_);
    Running side = Running::region;
    for (auto turn = shortest_turn; !over_.wait_for(lock, turn, [&] { return is_over_; });) {
      const auto started = Clock::now();
      side = side == Running::region ? Running::others : Running::region;
      threads_.let_run(Running::none);
      for (const Exchange* exchange : exchanges_) exchange->swap_bytes();
      exchanges_.reverse();  // some overlap, so they are undone from last to first
      threads_.let_run(side);
      turn = shortest_turn + 10 * (Clock::now() - started);  // changing over takes at most a tenth of the time
    }
  }

  Threads threads_;
  std::mutex mutex_;
  std::condition_variable over_;
  bool is_over_ = false;
  std::list<const Exchange*> exchanges_;
  std::thread thread_;
};

Umpire* umpire = nullptr;

}  // namespace

// A region within a region is on the outer one's side.
Turns::Turns() : is_needed_(omp_in_parallel() && !inside_region()) {
  if (!is_needed_) return;
  lock_device();
  set_exchanger(this);
}

void Turns::begin(const Exchange& exchange) {
  finish_deferred_work();  // or a thread might be paused in the middle of it
  if (!umpire) umpire = new Umpire;
  umpire->begin(exchange);
}

void Turns::end(const Exchange& exchange) { umpire ? umpire->end(exchange) : exchange.swap_bytes(); }

bool Turns::have_begun() { return umpire; }

Turns::~Turns() {
  if (!is_needed_) return;
  set_exchanger(nullptr);
  delete std::exchange(umpire, nullptr);
  unlock_device();
}

}  // namespace fortlift
