// One run of a loop by the device and the CPU together. The back end works on a thread of its own, and offers the
// loop for division once its guards have passed. The thread that met the loop then runs its text over the CPU's pieces.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <optional>

#include "launch/division.h"
#include "launch/share.h"

namespace fortlift {

class Arguments;

class Split {
 public:
  Split(CpuShare& share, DeviceLoop* loop, const Arguments& arguments, std::vector<bool> reduced);
  Split(const Split&) = delete;
  ~Split();

  // For the back end, if every graph is parallel along the outermost axis. Leaves the call with the device's part.
  void offer(Call& call, int axis);

  // Waits for the division. If the CPU has no part, the device has finished or refused when this returns.
  bool start();
  // The CPU's next piece. After the last, the device has finished.
  std::optional<Piece> next();

  Usage usage = {};
  const char* refusal = nullptr;
  Mixture mixture = {};

 private:
  static void* work(void* split);
  void join();

  CpuShare& share_;
  DeviceLoop* const loop_;
  const Arguments& arguments_;
  const std::vector<bool> reduced_;
  const bool simulator_must_wait_;
  Division division_;
  pthread_t thread_ = {};
  sem_t divided_, cpu_done_;
  int pieces_given_ = 0;
  double piece_started_ = 0;
};

}  // namespace fortlift
