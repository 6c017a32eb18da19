// The writes with which an instruction stream gives the cores other code.
//
// Only what MLIR-AIE's tests do on this chip is allowed: the cores have ended, and switches and memory tiles stay as
// they are. Each core is stopped, its DMA channels are reset, its memories, locks and descriptors are written, and it
// is reset and enabled. Once the last is enabled, the array runs the image that the program memories hold.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "array.h"
#include "fortlift_chip.h"

namespace fortlift::simulator {

class Loader {
 public:
  // Whether that write is a part of loading, and not of a parameter.
  bool takes(const Tile& tile, uint32_t offset) const;

  // The array has settled, and `clock` is the time of the write.
  void write(const Array& array, int64_t clock, const Tile& tile, uint32_t offset, uint32_t value, uint32_t mask);
  void write_block(const Tile& tile, uint32_t offset, const uint32_t* words, size_t count);

  // Fails if some cores are stopped. `action` is what the stream does meanwhile.
  void require_idle(const char* action) const;

  // The new design, once all the cores of the old one have been stopped and enabled again. Until then it is null.
  std::shared_ptr<const Image> take_image(const Image& old);

 private:
  struct DmaChannel {
    bool is_held = false, was_reset = false;
    std::optional<uint32_t> first_descriptor;
  };
  struct StoppedCore {
    Tile tile;
    bool is_held = false, was_reset = false, is_enabled = false;
    std::optional<std::string> program;
    std::map<uint32_t, std::string> data;                       // by address
    std::array<DmaChannel, 2 * chip::core::channels> channels;  // S2MM, then MM2S
    std::array<std::optional<uint32_t>, chip::core::locks> locks;
    std::array<std::array<uint32_t, 8>, chip::core::descriptors> descriptors = {};
  };

  void stop(const Array& array, int64_t clock, const Tile& tile);
  StoppedCore& stopped(const Tile& tile, uint32_t offset);
  static void control(StoppedCore& core, uint32_t value, uint32_t mask);
  static void set_up_dma(StoppedCore& core, uint32_t offset, uint32_t value, uint32_t mask);
  static void check_channel(const StoppedCore& core, const PortImage& port, bool sends, const RingImage& ring);
  static void check_buffer(const StoppedCore& core, const BufferImage& buffer);

  std::map<std::pair<uint32_t, uint32_t>, StoppedCore> cores_;  // by column and row
  size_t enabled_ = 0;
};

}  // namespace fortlift::simulator
