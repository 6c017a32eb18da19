// The main program of code that Python calls. It waits on a socket, and keeps its state from one call to the next.
//
// All numbers are 64-bit. process.py is the other side.
//   request: routine, length of the working directory, blocks, operands; then that directory;
//            for each block: its address or 0 for a new one, its length, its bytes;
//            for each operand: its block or -1 if it is absent, its offset there, its extents
//   reply:   for each block: its address if it is still on the device or else 0, its bytes
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "data/item.h"
#include "report/report.h"
#include "data/table.h"

extern "C" {
void fortlift_dispatch(std::int64_t routine, char** addresses, std::int64_t* extents);
void _gfortran_flush_i4(int* unit);
// The linker sends the call of main to __wrap_main, and gives this name to the user's own, if there is one.
[[gnu::weak]] int __real_main(int count, char** words);
}

namespace fortlift {
namespace {

constexpr Index margin = 1 << 16;  // a whole number of pages everywhere
constexpr rlim_t roomy_stack = rlim_t{1} << 30;

int channel;
bool is_busy;

template <class Move>
void move_all(Move move, char* at, Index bytes) {
  while (bytes > 0) {
    const ssize_t moved = move(channel, at, bytes);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) std::exit(0);  // Python has finished with us
    at += moved, bytes -= moved;
  }
}

void receive(void* data, Index bytes) { move_all(read, static_cast<char*>(data), bytes); }
void send(void* data, Index bytes) { move_all(write, static_cast<char*>(data), bytes); }

Index next_number() {
  Index number;
  receive(&number, sizeof number);
  return number;
}

// An argument's memory. It ends where a forbidden range begins, so a routine that overruns it is stopped.
struct ChildCopy {
  char* begin;
  Index bytes;

  Index room() const { return (bytes + margin - 1) / margin * margin; }
  char* first_page() const { return begin + bytes - room(); }

  void allocate() {
    const Index forbidden = room() + margin;
    void* range = mmap(nullptr, room() + 2 * forbidden, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range != MAP_FAILED) begin = static_cast<char*>(range) + forbidden + room() - bytes;
    if (!begin || mprotect(first_page(), room(), PROT_READ | PROT_WRITE)) {
      fail("no memory for an argument of %lld bytes", static_cast<long long>(bytes));
    }
  }

  // Its addresses are never used again, so a pointer that the routine kept cannot reach another argument.
  void forbid() const { mmap(first_page(), room(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); }

  bool is_on_device() const {
    DeviceLock lock;
    return !overlapping(Span::of_bytes(begin, bytes)).empty();
  }
};

void serve_call() {
  const Index routine = next_number();
  std::string directory(next_number(), '\0');
  std::vector<ChildCopy> blocks(next_number());
  std::vector<char*> addresses(next_number());
  std::vector<Index> extents(addresses.size() * max_rank);
  receive(directory.data(), directory.size());
  if (chdir(directory.c_str())) fail("cannot work in %s", directory.c_str());
  for (ChildCopy& block : blocks) {
    block = {reinterpret_cast<char*>(next_number()), next_number()};
    if (!block.begin) block.allocate();
    receive(block.begin, block.bytes);
  }
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const Index block = next_number(), offset = next_number();
    addresses[i] = block < 0 ? nullptr : blocks[block].begin + offset;
    receive(&extents[i * max_rank], max_rank * sizeof(Index));
  }

  __atomic_store_n(&is_busy, true, __ATOMIC_SEQ_CST);
  fortlift_dispatch(routine, addresses.data(), extents.data());
  __atomic_store_n(&is_busy, false, __ATOMIC_SEQ_CST);
  _gfortran_flush_i4(nullptr);
  std::fflush(nullptr);
  write_report_and_start_afresh();

  for (ChildCopy& block : blocks) {
    char* kept = block.is_on_device() ? block.begin : nullptr;
    send(&kept, sizeof kept);
    send(block.begin, block.bytes);
    if (!kept) block.forbid();
  }
}

// A long call must not outlive a Python that was killed.
void* watch_for_hangup(void*) {
  pollfd hangup{channel, POLLRDHUP, 0};
  while (poll(&hangup, 1, -1) < 0) {
  }
  while (!__atomic_load_n(&is_busy, __ATOMIC_SEQ_CST)) usleep(100000);
  _exit(1);
}

// Under OpenMP, gfortran keeps even large local arrays on the stack. A new limit needs a new start.
void start_with_roomy_stack(char** words) {
  rlimit stack;
  getrlimit(RLIMIT_STACK, &stack);
  const rlim_t wanted = stack.rlim_max < roomy_stack ? stack.rlim_max : roomy_stack;
  if (stack.rlim_cur >= wanted) return;
  stack.rlim_cur = wanted;
  if (setrlimit(RLIMIT_STACK, &stack) == 0) execv(words[0], words);
}

}  // namespace
}  // namespace fortlift

extern "C" int __wrap_main(int count, char** words) {
  using namespace fortlift;
  start_with_roomy_stack(words);
  const char* socket = std::getenv("FORTLIFT_SOCKET");
  if (!socket) return __real_main ? __real_main(count, words) : 2;
  channel = std::atoi(socket);
  unsetenv("FORTLIFT_SOCKET");
  fcntl(channel, F_SETFD, FD_CLOEXEC);
  pthread_t watcher;
  pthread_create(&watcher, nullptr, watch_for_hangup, nullptr);
  for (;;) serve_call();
}
