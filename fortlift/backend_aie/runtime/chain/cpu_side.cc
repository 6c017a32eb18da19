#include "chain/cpu_side.h"

#include <cfenv>
#include <cstring>

#include "arena.h"

namespace fortlift::aie::chain {
namespace {

void copy_words(const void* from, Index words, void* to) { std::memcpy(to, from, words * word_bytes); }

}  // namespace

// The words of a channel's tasks, in the order in which they travel.
class WordStream {
 public:
  explicit WordStream(const std::vector<Task>& tasks) : task_(tasks.begin()), end_(tasks.end()) {}

  bool is_over() const { return task_ == end_; }

  // Visits each run of the next so many: its slot, its offset there, its place among these, and its length.
  template <typename Visit>
  void next(Index words, Visit visit) {
    for (Index done = 0, run; done < words; done += run) {
      const auto& dimensions = task_->dimensions;
      Index offset = task_->offset;
      for (size_t d = 0; d < at_.size(); ++d) offset += at_[d] * dimensions[d].stride;
      run = dimensions[0].stride == 1 ? std::min(words - done, dimensions[0].size - at_[0]) : 1;
      visit(task_->buffer, offset, done, run);
      at_[0] += run;
      for (size_t d = 0; d < at_.size() && at_[d] == dimensions[d].size; ++d) {
        at_[d] = 0;
        if (d + 1 == at_.size()) {
          ++task_;
        } else {
          ++at_[d + 1];
        }
      }
    }
  }

 private:
  std::vector<Task>::const_iterator task_, end_;
  std::array<Index, 4> at_{};
};

class CpuSide::Worker {
 public:
  Worker(const CpuSide& side, const Queue& in, const Queue& out, Results& results)
      : side_(side),
        in_(in.tasks),
        out_(out.tasks),
        results_(results),
        scratch_words_(side.design_.chain_bytes / word_bytes),
        scratch_(new std::int32_t[tile_cores * scratch_words_]) {}

  // The cores' packets of commands all end between the same two exchanges, so they can go in step.
  void run() {
    namespace commands = chip::commands;
    while (!in_.is_over()) {
      receive();
      for (int core = 0; core < tile_cores; ++core) {
        copy_words(&packet_[core * in_words], in_words, lists_[core].data());
        next_[core] = lists_[core].data() + 2;  // past the `take` that brought them
      }
      for (int kind; (kind = work()) != commands::refill;) {
        if (kind == commands::take) receive();
        for (int core = 0; core < tile_cores; ++core) {
          kind == commands::take ? move(core, 2, &packet_[core * in_words], scratch(core))
                                 : move(core, 1, scratch(core), &packet_[core * out_words]);
        }
        if (kind == commands::give) send();
      }
    }
  }

 private:
  std::int32_t* scratch(int core) { return &scratch_[core * scratch_words_]; }

  // Gives the kind of the command at which all cores stop.
  int work() {
    namespace commands = chip::commands;
    int kind = commands::refill;
    for (int core = 0; core < tile_cores; ++core) {
      for (const std::uint16_t*& next = next_[core];;) {
        kind = *next & ((1 << commands::kind_bits) - 1);
        const int rest = *next >> commands::kind_bits;
        if (kind == commands::move) {
          move(core, 1, scratch(core), scratch(core));
        } else if (kind == commands::call) {
          side_.kernels_[rest & ((1 << commands::kernel_bits) - 1)](next, scratch(core));
          next += rest >> commands::kernel_bits;
        } else {
          break;
        }
      }
    }
    return kind;
  }

  void move(int core, int header_halves, const std::int32_t* from, std::int32_t* to) {
    const std::uint16_t*& next = next_[core];
    int count = *next >> chip::commands::kind_bits;
    for (next += header_halves; count > 0; --count, next += 3) copy_words(from + next[1], next[0], to + next[2]);
  }

  void receive() {
    in_.next(tile_cores * in_words, [&](int slot, Index offset, Index place, Index words) {
      if (slot == filler_slot) return;
      if (slot == table_slot) return copy_words(&side_.table_[offset], words, &packet_[place]);
      copy_words(pointer_to(side_.slots_[slot].begin + offset * word_bytes), words, &packet_[place]);
    });
  }

  void send() {
    out_.next(tile_cores * out_words, [&](int slot, Index offset, Index place, Index words) {
      if (slot == filler_slot) return;
      const std::int32_t* const from = &packet_[place];
      if (slot == totals_slot) return void(results_.totals.insert(results_.totals.end(), from, from + words));
      const Address to = side_.slots_[slot].begin + offset * word_bytes;
      const auto is_met = [&](Range lines) { return !(lines & Range{to, to + words * word_bytes}).empty(); };
      const std::vector<Range>& contested = side_.contested_[slot];
      if (std::none_of(contested.begin(), contested.end(), is_met)) return copy_words(from, words, pointer_to(to));
      results_.held_back.emplace_back(to, std::vector(from, from + words));
    });
  }

  const CpuSide& side_;
  WordStream in_, out_;
  Results& results_;
  const Index scratch_words_;
  const std::unique_ptr<std::int32_t[]> scratch_;
  std::array<std::int32_t, tile_cores * in_words> packet_{};
  std::array<std::array<std::uint16_t, 2 * in_words>, tile_cores> lists_;
  std::array<const std::uint16_t*, tile_cores> next_;
};

CpuSide::CpuSide(const Pass& pass, const Plan& plan, const Design& design, const Slots& slots,
                 std::vector<std::int32_t> table)
    : pass_(pass),
      plan_(plan),
      design_(design),
      slots_(slots),
      table_(std::move(table)),
      kernels_(1 << chip::commands::kernel_bits),
      contested_(slots.size()) {
  for (const Stage& stage : pass.stages) {
    if (!stage.copies()) kernels_[stage.link->kernel] = stage.link->on_cpu;
  }
  for (int number = 0; number < int(pass.fields.size()); ++number) {
    for (const Box& box : plan.cpu.read[number])
      arena::before_cpu(pass.fields[number].bytes_of(box, slots[slot_of(number, false)].begin), Touch::reads);
    // Components lie back to back, so the CPU's end of one may share a line with the NPU's start of the next.
    for (int other = 0; other < int(pass.fields.size()); ++other) {
      const Range lines = whole_lines(stored_by(plan.npu, other)) & stored_by(plan.cpu, number);
      if (!lines.empty()) contested_[slot_of(number, true)].push_back(lines);
    }
  }
  claim_stored();
  done_ = std::async(plan.npu.rounds.empty() ? std::launch::deferred : std::launch::async, [this] { run(); });
}

Range CpuSide::stored_by(const Side& side, int field) const {
  return pass_.fields[field].bytes_of(side.stored[field], slots_[slot_of(field, true)].begin);
}

void CpuSide::claim_stored() const {
  for (int number = 0; number < int(pass_.fields.size()); ++number) {
    const Range range = stored_by(plan_.cpu, number);
    if (!range.empty()) arena::before_cpu(range, Touch::writes);
  }
}

void CpuSide::run() {
  const double started = seconds_now();
  std::fenv_t state;  // the program's traps must not spring on the arm of a choice that is not taken
  std::fegetenv(&state);
  std::fesetenv(FE_DFL_ENV);
  for (const Round& round : plan_.cpu.rounds) {
    const size_t columns = round.queues.size() / 2, first = results_.size();
    results_.resize(first + columns);
    const auto work = [&](size_t column) {
      Worker(*this, round.queues[2 * column], round.queues[2 * column + 1], results_[first + column]).run();
    };
    std::vector<std::future<void>> others;
    for (size_t column = 1; column < columns; ++column) others.push_back(std::async(std::launch::async, work, column));
    work(0);
    for (std::future<void>& each : others) each.get();
  }
  std::fesetenv(&state);
  seconds_ = seconds_now() - started;
}

std::vector<std::int32_t> CpuSide::finish() {
  done_.get();
  claim_stored();  // the launch has taken some of those lines for flushed, and changed others
  std::vector<std::int32_t> totals;
  for (const Results& each : results_) {
    totals.insert(totals.end(), each.totals.begin(), each.totals.end());
    for (const auto& [to, words] : each.held_back) copy_words(words.data(), words.size(), pointer_to(to));
  }
  return totals;
}

}  // namespace fortlift::aie::chain
