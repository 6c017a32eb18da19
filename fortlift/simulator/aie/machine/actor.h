// What cores and streams have in common: they run in steps, and wait for one another at rings of buffers.
#pragma once

#include <cstdint>
#include <string>

#include "fortlift_simulator.h"
#include "image.h"

namespace fortlift::simulator {

using Usage = fortlift_simulator_usage;

class Actor;

// The buffers of a FIFO in one tile. Objects are numbered from 0 for as long as the design is loaded.
struct Ring {
  char* object(uint64_t serial) const { return memory + serial % image->depth * pitch; }
  // The time at which the object's buffer last changed hands.
  int64_t& stamp(uint64_t serial) const { return stamps[serial % image->depth]; }
  uint64_t& count(bool produces) { return produces ? produced : consumed; }
  uint64_t available(bool produces) const {
    return produces ? image->depth - (produced - consumed) : produced - consumed;
  }
  Actor* partner(bool produces) const { return produces ? consumer : producer; }

  const RingImage* image;
  char* memory;
  size_t pitch;
  int64_t* stamps;
  uint64_t produced = 0;
  uint64_t consumed = 0;
  Actor* producer = nullptr;
  Actor* consumer = nullptr;
};

class Actor {
 public:
  virtual ~Actor() = default;

  // Runs until it has handed something over, and returns true; or until it must wait, and returns false.
  virtual bool step() = 0;

  // Says in words why the last step returned false.
  virtual std::string describe_wait() const = 0;

  // After such a step: the one actor that can end the wait. Null if only the host could, or nobody.
  Actor* awaited = nullptr;
  bool is_demanded = false;
};

}  // namespace fortlift::simulator
