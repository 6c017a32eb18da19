// The constants of the timing model, in cycles of the array's clock. docs/simulator.md describes the model.
//
// Sources: [SILICON] docs/SILICON.md of jdominick05/ignite-xdna, measured on a Ryzen 7 8700G; [EMU] the findings of
// FIM43-Redeye/xdna-emu, from traces of a Phoenix part. The costs of scalar arithmetic are in counting.py.
#pragma once

#include <cstdint>

namespace fortlift::simulator::timing {

constexpr int64_t kWordsPerCycle = 1;       // on one stream [SILICON 1.6]
constexpr int64_t kDramBytesPerCycle = 15;  // each way: 27 GB/s at 1.8 GHz [SILICON 1.6, 1.7]
constexpr int64_t kReadLatency = 747;       // before a shim's first word [EMU, shim throughput]
constexpr int64_t kWriteLatency = 171;      // the same source
constexpr int64_t kTaskGap = 520;           // between two tasks anywhere on the device [EMU, dispatch overhead]
constexpr int64_t kTaskGapFromIdle = 3050;  // when every earlier task has ended; the same source
constexpr int64_t kCall = 22;               // an empty call in a loop takes 19 to 25 [SILICON 1.2]
constexpr int64_t kLoadSlots = 2;           // in one bundle [SILICON 1.2]
constexpr int64_t kScalarLoad = 7;          // a load's latency, which scalar code does not hide [SILICON 1.2]
constexpr int64_t kScalarStore = 1;         // one bundle

}  // namespace fortlift::simulator::timing
