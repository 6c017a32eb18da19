#include "loading.h"

#include <algorithm>
#include <map>

#include "chain/script.h"
#include "instructions.h"
#include "npu.h"
#include "packing.h"

namespace fortlift::aie {
namespace {

using Words = std::vector<std::uint32_t>;

// An instruction stream's header ends with the number of its records, and its length in bytes.
constexpr size_t header_words = 4;
constexpr std::uint32_t core_control = 0x32000;  // below it lie a core's memories, locks and DMA; above, its switch

// A design's configuration, in two parts. It does not reset the DMA of memory tiles, whose idle channels hold locks,
// so only the cores' part may be written over a design that has run.
struct Configuration {
  explicit Configuration(const std::uint32_t* stream) {
    const std::uint32_t* const end = stream + stream[3] / word_bytes;
    for (const std::uint32_t* record = stream + header_words; record < end;) {
      // The build has checked that there are only writes (0), block writes (1) and masked writes.
      const std::uint32_t kind = record[0], address = record[2];
      const size_t words = record[kind == 0 ? 5 : kind == 1 ? 3 : 6] / word_bytes;
      const bool is_in_a_core = int(address >> 20 & 31) >= chip::rows - chip::core_rows;
      const bool is_wiring = !is_in_a_core || (address & 0xFFFFF) > core_control;
      Words& part = is_wiring ? wiring : cores;
      part.insert(part.end(), record, record + words);
      core_records += !is_wiring;
      record += words;
    }
  }

  Words cores, wiring;
  std::uint32_t core_records = 0;
};

const Configuration& configuration_of(const Design& design) {
  static auto& known = *new std::map<const Design*, Configuration>;
  return known.try_emplace(&design, design.configuration).first->second;
}

// A core that waits for a lock cannot safely be reset. So each is sent a packet that makes it answer and end.
Instructions ending(const Design& design, xrt::bo& staging) {
  chain::Script script;
  script.add_moves(chip::commands::give, {});
  script.add_moves(chip::commands::end, {});
  std::fill_n(staging.map<char*>(), design.in_bytes, 0);
  script.write_packet(0, script.commands(), staging.map<std::uint16_t*>());
  npu::sync(staging, XCL_BO_SYNC_BO_TO_DEVICE, design.in_bytes, 0);

  const Transfer packet = Transfer::linear(staging_buffer, 0, design.in_bytes / word_bytes);
  const Transfer answer = Transfer::linear(staging_buffer, scratch_words / 2, design.out_bytes / word_bytes);
  std::vector<Channel> channels;
  for (const Feed& feed : design.feeds) {
    channels.emplace_back(feed.shim, feed.channel, true).add(packet.repeated(feed.pipelines, 0), 0);
    channels.emplace_back(feed.shim, feed.channel, false).add(answer.repeated(feed.pipelines, answer.words()), 0);
  }
  Instructions instructions(design.columns);
  instructions.run(channels);
  return instructions;
}

}  // namespace

bool differ_only_in_cores(const Design& first, const Design& second) {
  return first.configuration && second.configuration &&
         configuration_of(first).wiring == configuration_of(second).wiring;
}

Words after_loading(const Design& design, const Words& instructions, xrt::bo staging) {
  const Configuration& configuration = configuration_of(design);
  Words words = ending(design, staging).words();
  words.insert(words.end(), configuration.cores.begin(), configuration.cores.end());
  words.insert(words.end(), instructions.begin() + header_words, instructions.end());
  words[2] += configuration.core_records + instructions[2];
  words[3] = word_bytes * words.size();
  return words;
}

}  // namespace fortlift::aie
