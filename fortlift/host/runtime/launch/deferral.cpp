#include "launch/deferral.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "data/table.h"
#include "report/occasion.h"

namespace fortlift {
namespace {

std::atomic<bool> may_have_work{false};

// A thread's own objects are the first to go when it calls exit. By the time of the report, XRT's may have gone.
struct FinishAtExit {
  ~FinishAtExit() {
    const Occasion occasion("exit");
    finish_deferred_work();
  }
};

}  // namespace

void note_deferred_work() {
  if (!fortlift_finish_on_device) return;
  // Otherwise the child would run the same loops once more, on memory that it shares with its parent.
  [[maybe_unused]] static const int before_fork = pthread_atfork(finish_deferred_work, nullptr, nullptr);
  [[maybe_unused]] thread_local const FinishAtExit at_exit;
  may_have_work = true;
}

void abandon_deferred_work() { may_have_work = false; }

// The work may move a whole array, of which another thread is copying a part, so it needs the lock. But a region on
// the CPU holds that, and may be waiting for this thread. Such a region has first finished the work itself.
void finish_deferred_work() {
  const int errno_before = errno;
  while (may_have_work) {
    if (!try_lock_device()) {
      usleep(50);
      continue;
    }
    fortlift_finish_on_device();
    may_have_work = false;
    unlock_device();
  }
  errno = errno_before;
}

}  // namespace fortlift
