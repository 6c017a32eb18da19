#include "chain/batch.h"

#include "chain/plans.h"
#include "elements.h"
#include "npu.h"
#include "report/records.h"
#include "report/report.h"
#include "submit.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_instruction_words = 1 << 21;

Range range_at(const Field& field, Address first) { return {first, first + field.all_words() * word_bytes}; }

// The chunks of the arena that hold those bytes, after the ones that a launch has already.
std::vector<arena::Chunk*> with_chunks_of(const std::vector<Range>& slots, std::vector<arena::Chunk*> chunks) {
  for (const Range range : slots) {
    arena::Chunk* const chunk = arena::holding(range);
    if (chunk && std::find(chunks.begin(), chunks.end(), chunk) == chunks.end()) chunks.push_back(chunk);
  }
  return chunks;
}

// The staging buffer is one more.
bool are_few(const std::vector<arena::Chunk*>& chunks) { return chunks.size() < chip::launch_buffers; }

double whole_of(const Payers& payers) {
  double whole = 0;
  for (const Payer& payer : payers) whole += payer.part;
  return whole;
}

Field at(Address buffer, Field field) { return field.home = buffer, field; }

}  // namespace

bool Batch::add(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Payers& payers, const Call* call) {
  Slots slots(first_field_slot);
  for (size_t number = 0; number < pass.fields.size(); ++number) {
    const Field& field = pass.fields[number];
    const Address from = homes_.present(field), to = plan->storage.goes_aside[number] ? homes_.other(field) : from;
    if (!to) return false;
    slots.insert(slots.end(),
                 {range_at(field, from), plan->storage.boxes[number].empty() ? Range() : range_at(field, to)});
  }
  if (!add_placed(pass, plan, slots, payers, call)) return false;
  for (size_t number = 0; number < pass.fields.size(); ++number) {
    const Field& field = pass.fields[number];
    if (!plan->storage.goes_aside[number]) continue;
    if (plan->storage.boxes[number][0] == field.box) {
      homes_.exchange(field);
      continue;
    }
    for (const Box& box : plan->storage.boxes[number])
      copy(at(homes_.other(field), field), at(homes_.present(field), field), box, {}, payers);
  }
  return true;
}

void Batch::bring_home(const Field& field, const char* payer) {
  // As one long row, it travels in the longest runs.
  const Field flat{field.home, {{}, {field.box.volume(), 1, 1}}, field.words};
  copy(at(homes_.present(field), flat), flat, flat.box, {}, {{payer, double(flat.all_words())}});
  homes_.exchange(field);
}

void Batch::pay(const Debt& debt, const char* payer) {
  copy(at(homes_.other(debt.source), debt.source), at(homes_.present(debt.field), debt.field), debt.box, debt.shift,
       {{payer, 1}});
}

void Batch::copy(const Field& source, const Field& target, const Box& box, const Triple& shift, const Payers& payers) {
  const Reference read{0, {X, Y, Z}, shift}, write{1, {X, Y, Z}, {}};
  const Pass pass({source, target}, {Stage{nullptr, box, 0, {read}, {write}, {}, {}}}, 0, 1);
  Slots slots(first_field_slot);
  slots.insert(slots.end(), {source.bytes(), {}, {}, target.bytes()});
  std::shared_ptr<const Plan> plan;
  while (!plan && cycles_of(pass, design_)) plan = plan_of(pass, design_);
  if (!plan || !add_placed(pass, plan, slots, payers, nullptr)) fail("no device memory to copy an array on the NPU");
}

bool Batch::add_placed(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& fields,
                       const Payers& payers, const Call* call) {
  Slots slots = fields;
  slots[commands_slot] = {address_of(plan->commands.get()), address_of(plan->commands.get()) + plan->command_bytes};
  if (!are_few(with_chunks_of(slots, {}))) return false;
  cpu_share_asked() ? share_with_cpu(pass, plan, slots, payers, call) : add_rounds(pass, plan, slots, payers, call);
  return true;
}

// Each side needs the other's results of the pass before, so every pass is a launch of its own.
void Batch::share_with_cpu(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& slots,
                           const Payers& payers, const Call* call) {
  const Table table(pass);
  const DeviceWatch watch;
  spent_ = {};
  spent_.simulated = npu::is_simulated;
  CpuSide cpu(pass, *plan, design_, slots, table.contents(pass, call));
  if (npu::is_simulated && simulator_must_wait()) cpu.wait();
  add_rounds(pass, plan, slots, payers, call);
  submit();
  Mixture run = plan->cut;
  watch.stop(spent_, run);
  const std::vector<std::int32_t> totals = cpu.finish();
  for (size_t packet = 0; packet < totals.size(); packet += out_words) {
    for (size_t k = 0; k < table.reductions.size(); ++k)
      shares.push_back({table.reductions[k], load<std::int64_t>(&totals[packet + k * Table::total_words])});
  }
  run.cpu_seconds = cpu.seconds();
  run.seconds = std::max(run.cpu_seconds, run.device_seconds);
  plan->share->learn(run);
  for (const Payer& payer : payers) {
    Mixture own = run;
    for (double* seconds : {&own.cpu_seconds, &own.device_seconds, &own.seconds})
      *seconds *= payer.part / whole_of(payers);
    record_mixture(payer.place, own);
  }
}

void Batch::add_rounds(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& slots,
                       const Payers& payers, const Call* call) {
  // The passes of a launch pay by their estimates.
  const double scale = plan->effort.estimate / whole_of(payers) / plan->npu.rounds.size();
  for (const Round& round : plan->npu.rounds) {
    const bool is_full = slowest_ + round.slowest > longest_launch_cycles ||
                         instructions_.words().size() > most_instruction_words ||
                         !are_few(with_chunks_of(slots, chunks_));
    if (is_full) submit();
    chunks_ = with_chunks_of(slots, chunks_);
    slowest_ += round.slowest;
    plans_.push_back(plan);
    for (const Payer& payer : payers) payers_.emplace_back(payer).part *= scale;
    touched_.emplace_back(slots[commands_slot], false);
    for (int number = 0; number < int(pass.fields.size()); ++number) {
      const auto note = [&](const Box& box, bool is_stored) {
        const Range range = pass.fields[number].bytes_of(box, slots[slot_of(number, is_stored)].begin);
        if (!range.empty()) touched_.emplace_back(range, is_stored);
      };
      for (const Box& box : plan->npu.read[number]) note(box, false);
      note(plan->npu.stored[number], true);
    }
    add_round(pass, round, slots, call);
  }
}

Index Batch::reserve(Index words) {
  staged_.resize(staged_.size() + words);
  return staged_.size() - words;
}

void Batch::add_round(const Pass& pass, const Round& round, const Slots& slots, const Call* call) {
  const Table table(pass);
  const std::vector<const Reduction*>& reductions = table.reductions;
  const std::vector<std::int32_t> contents = table.contents(pass, call);
  const Index table_at = staged_.size();
  staged_.insert(staged_.end(), contents.begin(), contents.end());

  std::vector<Queue> queues = round.queues;
  for (Queue& queue : queues) {
    const Index totals_at = queue.to_device || reductions.empty() ? 0 : reserve(tile_cores * out_words);
    for (Index core = 0; !queue.to_device && core < tile_cores; ++core) {
      for (size_t k = 0; k < reductions.size(); ++k)
        totals_.emplace_back(reductions[k], totals_at + core * out_words + k * Table::total_words);
    }
    std::vector<std::pair<int, Index>> starts(slots.size(), {staging_buffer, 0});
    starts[table_slot].second = scratch_words + table_at;
    starts[totals_slot].second = scratch_words + totals_at;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      if (arena::Chunk* const chunk = arena::holding(slots[slot])) {
        const int buffer = 1 + (std::find(chunks_.begin(), chunks_.end(), chunk) - chunks_.begin());
        starts[slot] = {buffer, (slots[slot].begin - chunk->range.begin) / word_bytes};
      }
    }
    for (Task& task : queue.tasks) {
      task.offset += starts[task.buffer].second;
      task.buffer = starts[task.buffer].first;
    }
  }
  instructions_.run(queues);
}

void Batch::submit() {
  if (plans_.empty()) return;
  xrt::bo& staging = staging_of_at_least(scratch_words + staged_.size());
  std::int32_t* const words = staging.map<std::int32_t*>() + scratch_words;
  const auto sync = [&](xclBOSyncDirection direction) {
    npu::sync(staging, direction, word_bytes * staged_.size(), word_bytes * scratch_words);
  };
  std::copy(staged_.begin(), staged_.end(), words);
  if (!staged_.empty()) sync(XCL_BO_SYNC_BO_TO_DEVICE);
  std::vector<xrt::bo> buffers{staging};
  for (const arena::Chunk* chunk : chunks_) buffers.push_back(chunk->buffer);
  for (const auto& [range, is_written] : touched_) arena::before_launch(*arena::holding(range), range);

  Usage usage = {};
  usage.place = payers_[0].place;
  npu::run(design_, instructions_.words(), buffers, usage);
  report(usage);
  add_usage(spent_, usage);
  spent_.modelled_seconds += usage.modelled_seconds;

  for (const auto& [range, is_written] : touched_) {
    if (is_written) arena::note_results(*arena::holding(range), range);
  }
  if (!totals_.empty()) sync(XCL_BO_SYNC_BO_FROM_DEVICE);
  for (const auto& [reduction, place] : totals_) shares.push_back({reduction, load<std::int64_t>(words + place)});
  instructions_ = Instructions(design_.columns);
  chunks_.clear(), staged_.clear(), totals_.clear(), touched_.clear(), plans_.clear(), payers_.clear();
  slowest_ = 0;
}

// The launch counts under its first loop. The counters are shared out, in parts that add up to the whole.
void Batch::report(const Usage& usage) const {
  const double whole = whole_of(payers_);
  double so_far = 0;
  Usage left = usage;
  for (const auto& [place, part, pass] : payers_) {
    so_far += part;
    Usage own = left;
    for (Index Usage::* counter :
         {&Usage::cycles, &Usage::bytes_in, &Usage::bytes_out, &Usage::vector_elements, &Usage::scalar_elements}) {
      left.*counter = usage.*counter - Index(usage.*counter * (so_far / whole));
      own.*counter -= left.*counter;
    }
    own.chained_cycles = own.cycles;
    own.estimated_cycles = part;
    record_deferred_work(place, own);
    record_pass_work(pass, own);
    left.launches = left.reconfigurations = left.first_loads = left.change_cycles = 0;
  }
}

}  // namespace fortlift::aie::chain
