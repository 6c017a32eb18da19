// Puts passes into as few launches as the watchdog and the firmware's buffers allow.
#pragma once

#include <map>

#include "arena.h"
#include "chain/cpu_side.h"
#include "chain/debts.h"
#include "chain/homes.h"
#include "chain/plan.h"
#include "instructions.h"
#include "report/passes.h"

namespace fortlift::aie::chain {

// A loop that a pass serves, with the part of the cost that falls to it.
struct Payer {
  const char* place;
  double part;
  PassRecord* pass = nullptr;  // in the report
};
using Payers = std::vector<Payer>;

class Batch {
 public:
  Batch(const Design& design, Homes& homes) : design_(design), homes_(homes), instructions_(design.columns) {}

  // False if it cannot be launched, and then nothing has changed. The reductions are those of `call`.
  bool add(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Payers& payers, const Call* call);
  void bring_home(const Field& field, const char* payer);
  void pay(const Debt& debt, const char* payer);
  // Runs what has been added.
  void submit();

  // Each core's share of a reduction of the call, once it has run.
  struct Share {
    const Reduction* reduction;
    std::int64_t words;
  };
  std::vector<Share> shares;

 private:
  bool add_placed(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& slots, const Payers& payers,
                  const Call* call);
  void add_rounds(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& slots, const Payers& payers,
                  const Call* call);
  void share_with_cpu(const Pass& pass, const std::shared_ptr<const Plan>& plan, const Slots& slots,
                      const Payers& payers, const Call* call);
  // Each field's home is the buffer to use. `box` is of the target, and `shift` leads from there to the source.
  void copy(const Field& source, const Field& target, const Box& box, const Triple& shift, const Payers& payers);
  void add_round(const Pass& pass, const Round& round, const Slots& slots, const Call* call);
  Index reserve(Index words);
  void report(const Usage& usage) const;

  const Design& design_;
  Homes& homes_;

  // The launch that is being put together.
  Instructions instructions_;
  std::vector<arena::Chunk*> chunks_;
  std::vector<std::int32_t> staged_;  // tables and totals
  std::vector<std::pair<const Reduction*, Index>> totals_;
  std::vector<std::pair<Range, bool>> touched_;  // and whether they are written
  std::vector<std::shared_ptr<const Plan>> plans_;
  Payers payers_;
  double slowest_ = 0;

  Usage spent_ = {};  // since a pass began that the CPU shares
};

}  // namespace fortlift::aie::chain
