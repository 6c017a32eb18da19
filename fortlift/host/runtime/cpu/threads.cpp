#include "cpu/threads.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "fortlift_loop.h"

namespace fortlift {
namespace {

constexpr int pause_signal = SIGURG;  // programs ignore it by default, and debuggers pass it on
// It is never sent. A region's threads have it blocked, because a new thread inherits that from its first instruction.
constexpr int region_signal = SIGSTKFLT;

std::atomic<Running> running{Running::all};
std::atomic<unsigned> pauses{0};  // of any thread, since a handler cannot safely use a thread's own storage

void wait_for_turn(int, siginfo_t*, void* interrupted) {
  const int errno_before = errno;
  const bool is_regions = sigismember(&static_cast<ucontext_t*>(interrupted)->uc_sigmask, region_signal);
  const Running own = is_regions ? Running::region : Running::others;
  for (Running now = running; now != own && now != Running::all; now = running) {
    syscall(SYS_futex, &running, FUTEX_WAIT_PRIVATE, now, nullptr);
  }
  ++pauses;
  errno = errno_before;
}

void announce(Running side) {
  running = side;
  syscall(SYS_futex, &running, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// Returns the sum of the threads' ids, which changes when one has started.
Index signal_others(DIR* listing) {
  Index sum = 0;
  rewinddir(listing);
  while (const dirent* file = readdir(listing)) {
    const long thread = std::atol(file->d_name);
    if (thread && thread != syscall(SYS_gettid)) syscall(SYS_tgkill, getpid(), thread, pause_signal);
    sum += thread;
  }
  // This interrupts each thread that is on a core. None returns to its own code before it has taken the signal.
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0);
  return sum;
}

// Any handled signal ends a sleep, but a pause must not.
int sleep_through_pauses(timespec& left) {
  int error;
  unsigned before;
  do {
    before = pauses;
    error = clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left);
  } while (error == EINTR && pauses != before);
  if (error) errno = error;
  return error ? -1 : 0;
}

}  // namespace

Threads::Threads() : listing_(opendir("/proc/self/task")) {
  if (!listing_) fail("cannot list the program's threads in /proc/self/task: %s", std::strerror(errno));
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0);
  struct sigaction action = {};
  action.sa_sigaction = wait_for_turn;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(pause_signal, &action, nullptr);
  sigset_t mark;
  sigemptyset(&mark);
  sigaddset(&mark, region_signal);
  pthread_sigmask(SIG_BLOCK, &mark, &mask_before_);
}

Threads::~Threads() {
  announce(Running::all);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  closedir(listing_);
}

void Threads::let_run(Running side) {
  const Running before = running;
  announce(side);
  if (before == Running::none || side == Running::all) return;
  for (Index sum = 0; std::exchange(sum, signal_others(listing_)) != sum;) continue;
}

void Threads::stand_aside() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

// Being linked first, these take the place of the C library's.
extern "C" {

[[gnu::weak]] int nanosleep(const timespec* wanted, timespec* remaining) {
  timespec left = *wanted;
  const int status = sleep_through_pauses(left);
  if (status && remaining) *remaining = left;
  return status;
}

[[gnu::weak]] int usleep(useconds_t microseconds) {
  timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000L};
  return sleep_through_pauses(left);
}

[[gnu::weak]] unsigned sleep(unsigned seconds) {
  timespec left = {seconds, 0};
  return sleep_through_pauses(left) ? left.tv_sec : 0;
}

}  // extern "C"
}  // namespace fortlift
