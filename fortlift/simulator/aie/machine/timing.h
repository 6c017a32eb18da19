// The constants of the timing model, in cycles of the array's clock. docs/simulator.md describes the model, and
// `python -m benchmarks.validation` compares it with hardware.
//
// Sources: [SILICON] docs/SILICON.md and [AUDIT] results/aie/notes_tnzr_cross_audit.md of jdominick05/ignite-xdna,
// measured on a Ryzen 7 8700G; [EMU] the findings of FIM43-Redeye/xdna-emu, from traces of a Phoenix part. The costs of
// scalar code and of loops are in block_costs.py, and those of matrix products in aie_api/mmul.hpp.
#pragma once

#include <cstdint>

namespace fortlift::simulator::timing {

constexpr int64_t kPerMicrosecond = 1800;   // [SILICON 1.7]
constexpr int64_t kWordsPerReadStall = 20;  // a stream moves a word a cycle, but a shim reads one in 1.05 [EMU]
constexpr int64_t kReadLatency = 330;       // before a shim's first word; fitted on the shim sweep
constexpr int64_t kWriteLatency = 171;      // [EMU, shim throughput]
constexpr int64_t kDramBytesPerCycle = 15;  // each way: 27 GB/s [SILICON 1.6]
constexpr int64_t kDramLineBytes = 64;      // a shim's shortest burst
constexpr int64_t kDramRunBytes = 30;       // what else a run of adjacent words costs; fitted on one GEMM, see the docs
constexpr int64_t kTaskGap = 520;           // between two tasks anywhere on the device [EMU, dispatch overhead]
constexpr int64_t kTaskGapFromIdle = 3050;  // when every earlier task has ended; the same source
constexpr int64_t kCall = 22;               // an empty call in a loop takes 19 to 25 [SILICON 1.2, AUDIT C.2]
constexpr int64_t kLoadSlots = 2;           // in one bundle [SILICON 1.2]
constexpr int64_t kLaunch = 108 * kPerMicrosecond;            // from C++ [SILICON 3.4]
constexpr int64_t kReconfiguration = 3400 * kPerMicrosecond;  // arXiv 2512.13282

// The driver's watchdog allows 2 s, its slowest clock is 0.8 GHz, and the chip may take three times these cycles.
constexpr int64_t kLongestLaunch = 2 * 800'000'000 / 3;

}  // namespace fortlift::simulator::timing
