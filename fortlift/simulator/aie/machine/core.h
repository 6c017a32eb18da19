// A core: it interprets its body from the design, and calls the kernels.
#pragma once

#include <vector>

#include "actor.h"
#include "kernel_call.h"
#include "trace.h"

namespace fortlift::simulator {

struct Buffer {
  const BufferImage* image;
  char* memory;
  bool may_be_written;
};

class Core final : public Actor {
 public:
  Core(const CoreImage& image, Ring* rings, Buffer* buffers, Usage& usage);
  Core(const Core&) = delete;

  bool step() override;
  std::string describe_wait() const override;

  const Tile& tile() const { return image_.tile; }
  bool has_ended_by(int64_t time) const { return image_.code[next_].opcode == Opcode::kEnd && clock_ <= time; }

  // The host has written a parameter, which a polling core must look at.
  void wake() { idle_trips_ = 0; }

 private:
  struct Port {
    Ring* ring;
    bool produces;
    uint32_t held;
  };

  bool acquire(Port& port, uint32_t count);
  void release(Port& port, uint32_t count);
  void call(const CoreImage::Call& call);
  Region region(uint32_t view) const;
  int64_t load(const Instruction& instruction) const;
  void store(const Instruction& instruction);
  int64_t compute(const Instruction& instruction) const;

  const CoreImage& image_;
  Buffer* buffers_;
  Usage& usage_;
  std::vector<int64_t> registers_;
  trace::Track track_;
  std::vector<Port> ports_;
  std::vector<Argument> arguments_;
  std::vector<Region> regions_;
  aie_sim::Core state_ = {};
  size_t next_ = 0;
  uint32_t idle_trips_ = 0;  // of an endless loop, since the last FIFO operation
  int64_t clock_ = 0;
};

}  // namespace fortlift::simulator
