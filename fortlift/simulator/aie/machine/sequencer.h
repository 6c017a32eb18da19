// The controller that executes a launch's instruction stream.
#pragma once

#include <vector>

#include "array.h"
#include "fortlift_chip.h"
#include "loader.h"

namespace fortlift::simulator {

// The device's view of a buffer object.
struct HostBuffer {
  char* data;
  size_t bytes;
};

class Sequencer {
 public:
  Sequencer(std::shared_ptr<const Image> image, Usage& usage);

  // `is_loaded` says that the last launch on the device was this sequencer's too.
  void launch(const uint32_t* words, size_t count, const std::vector<HostBuffer>& buffers, bool is_loaded);

 private:
  static constexpr uint32_t kDescriptors = chip::shim::descriptors;

  size_t execute(const uint32_t* record, size_t words_left);
  Tile tile_at(uint32_t address) const;
  Descriptor& descriptor_of(const Tile& shim, uint32_t id);
  Descriptor& descriptor_to_change(const Tile& shim, uint32_t offset);
  Channel& channel(const Tile& shim, bool is_source, uint32_t number) const;
  void write(uint32_t address, uint32_t value, uint32_t mask);
  void write_block(uint32_t address, const uint32_t* words, size_t count);
  void finish_loading();
  void patch(uint32_t address, uint32_t buffer, uint64_t offset);
  void start_task(Channel& channel, uint32_t command);
  void wait(uint32_t where, uint32_t which);
  void wait_for_dram();
  void advance(int64_t time, const char* what, const std::string& subject = "");

  std::shared_ptr<const Image> own_;  // the context's
  std::optional<Array> array_;        // always there, and made anew for other code
  Loader loader_;
  Usage& usage_;
  std::vector<Descriptor> descriptors_;  // of every shim
  const std::vector<HostBuffer>* buffers_ = nullptr;
  Dram dram_[2];  // by `is_source`
  trace::Track track_{"instruction stream"};
  bool may_have_moved_ = false;
  bool has_waited_ = false;
  int64_t unpaid_loading_ = 0, loading_ = 0;  // the cycles of a load under way, and of this launch's finished ones
  int64_t clock_ = 0;
};

}  // namespace fortlift::simulator
