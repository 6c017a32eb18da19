"""Each device as data. The AIE figures are those of MLIR-AIE's target model for npu1 (AIE-ML, "aie2")."""

from dataclasses import dataclass

KIB = 1024


@dataclass(frozen=True)
class TileKind:
    memory_bytes: int
    channels: int  # DMA channels in each direction
    descriptors: int
    locks: int
    longest_transfer_words: int


@dataclass(frozen=True)
class AieRates:
    """For the planner's estimates, in cycles of the array's clock. docs/simulator.md gives their sources."""

    hertz: float = 1.8e9
    dram_words: float = 3.75  # in each direction, for the whole device: 27 GB/s
    task_gap: int = 520  # between shim tasks, device-wide
    first_task: int = 3050
    launch: int = 194_400  # 108 us
    reconfiguration: int = 6_120_000  # 3.4 ms


@dataclass(frozen=True)
class AieDevice:
    """Row 0 holds the shims, row 1 the memory tiles, and the rows above the cores."""

    name: str
    columns: int
    shim_columns: int
    core_rows: int = 4
    core: TileKind = TileKind(64 * KIB, channels=2, descriptors=16, locks=16, longest_transfer_words=2**14 - 1)
    memory: TileKind = TileKind(512 * KIB, channels=6, descriptors=48, locks=64, longest_transfer_words=2**17 - 1)
    shim: TileKind = TileKind(0, channels=2, descriptors=16, locks=16, longest_transfer_words=2**32 - 1)
    program_bytes: int = 16 * KIB
    queued_tasks: int = 4
    lanes: int = 16  # 32-bit elements in a vector
    rates: AieRates = AieRates()

    @property
    def cores(self) -> int:
        return self.columns * self.core_rows


SHIM_ROW = 0
MEMORY_ROW = 1
FIRST_CORE_ROW = 2

AIE_BY_COLUMNS = {
    1: AieDevice("npu1_1col", columns=1, shim_columns=1),
    2: AieDevice("npu1_2col", columns=2, shim_columns=2),
    3: AieDevice("npu1_3col", columns=3, shim_columns=3),
    4: AieDevice("npu1", columns=4, shim_columns=4),
    # The silicon's fifth column has no shim and AMD's tools hide it, so only the simulator knows this name.
    5: AieDevice("npu1_5col", columns=5, shim_columns=4),
}
