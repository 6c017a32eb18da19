// Pausing either the threads of a region on the CPU, or all the others.
#pragma once

#include <dirent.h>
#include <signal.h>

namespace fortlift {

enum class Running : int { all, region, others, none };

// The thread that makes it is the region's, and so is each that it starts meanwhile.
class Threads {
 public:
  Threads();
  Threads(const Threads&) = delete;
  ~Threads();

  // Once this returns, no other thread runs unless it is let. It allocates nothing, since a paused thread may hold
  // the allocator's lock.
  void let_run(Running side);

  // The calling thread will be neither paused nor given the program's signals.
  static void stand_aside();

 private:
  DIR* const listing_;
  sigset_t mask_before_;
};

}  // namespace fortlift
