#include "launch/split.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "launch/arguments.h"

namespace fortlift {
namespace {

void await(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
  }  // a signal interrupted it
}

}  // namespace

Split::Split(CpuShare& share, DeviceLoop* loop, const Arguments& arguments, std::vector<bool> reduced)
    : share_(share),
      loop_(loop),
      arguments_(arguments),
      reduced_(std::move(reduced)),
      simulator_must_wait_(simulator_must_wait()) {
  usage.split = this;
  sem_init(&divided_, 0, 0);
  sem_init(&cpu_done_, 0, 0);
}

Split::~Split() {
  sem_destroy(&divided_);
  sem_destroy(&cpu_done_);
}

void* Split::work(void* argument) {
  Split& split = *static_cast<Split*>(argument);
  const DeviceWatch watch;
  split.refusal = split.arguments_.run(split.loop_, split.usage);
  watch.stop(split.usage, split.mixture);
  sem_post(&split.divided_);
  return nullptr;
}

void Split::offer(Call& call, int axis) {
  division_ = divide(call, axis, share_.cpu_iterations(call.extent(axis)), reduced_);
  mixture.iterations = division_.iterations;
  mixture.cpu_iterations = division_.iterations - division_.on_device;
  call.shorten(axis, division_.on_device);
  if (mixture.cpu_iterations == 0) return;
  sem_post(&divided_);
  if (usage.simulated && simulator_must_wait_) await(cpu_done_);
}

bool Split::start() {
  if (const int error = pthread_create(&thread_, nullptr, work, this)) {
    fail("cannot start a thread for FORTLIFT_CPU_SHARE: %s", std::strerror(error));
  }
  await(divided_);
  if (mixture.cpu_iterations > 0) return true;
  join();
  return false;
}

void Split::join() {
  sem_post(&cpu_done_);
  pthread_join(thread_, nullptr);
  mixture.seconds = std::max(mixture.cpu_seconds, mixture.device_seconds);
}

std::optional<Piece> Split::next() {
  const Piece& concurrent = division_.concurrent;
  const Piece pieces[] = {concurrent, {division_.on_device, concurrent.begin}, {concurrent.end, division_.iterations}};
  if (pieces_given_ > 0) {
    const double seconds = seconds_now() - piece_started_;
    mixture.cpu_seconds += seconds;
    mixture.seconds += seconds;
  }
  if (pieces_given_ == 1) join();  // the other pieces share cache lines with the device's part
  while (pieces_given_ < 3) {
    const Piece piece = pieces[pieces_given_++];
    piece_started_ = seconds_now();
    if (!piece.empty()) return piece;
  }
  share_.learn(mixture);
  return std::nullopt;
}

}  // namespace fortlift
