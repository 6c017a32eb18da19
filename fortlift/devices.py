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


@dataclass(frozen=True)
class Cpu:
    """What an NPU is weighed against. These are assumptions about a laptop that has one, not measurements."""

    cores: int = 8
    hertz: float = 4e9
    bytes_per_second: float = 50e9
    start_seconds: float = 2e-6  # of a parallel loop
    # Cycles for one element. gfortran vectorises arithmetic, but calls the C library for functions.
    simple_cycles: float = 1 / 8
    divide_cycles: float = 1.0
    function_cycles: float = 20.0


LAPTOP_CPU = Cpu()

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


@dataclass(frozen=True)
class Memory:
    name: str
    start: int
    bytes: int

    @property
    def end(self) -> int:
        return self.start + self.bytes


@dataclass(frozen=True)
class CoralDevice:
    """Google's Coral NPU. The map is that of the linker scripts and crossbar of google-coral/coralnpu."""

    vector_float: bool = True  # Zve32f, as in the 2026 core; the 2025 core has Zve32x
    itcm: Memory = Memory("ITCM", 0x0, 8 * KIB)
    dtcm: Memory = Memory("DTCM", 0x10000, 32 * KIB)
    external: Memory = Memory("external SRAM", 0x20000000, 4096 * KIB)
    dma: bool = False  # whether the SoC's descriptor engine is there; the core has none of its own
    external_wait: int = 0  # cycles that the SoC adds to each access to external memory
    vector_bytes: int = 16  # in a register, and in a row of memory

    @property
    def isa(self) -> str:
        return f"rv32imf_zve32{'f' if self.vector_float else 'x'}_zvl128b_zicsr_zifencei_zbb"


def coral_device(year: int = 2026, high_memory: bool = False, dma: bool = False) -> CoralDevice:
    if high_memory:
        return CoralDevice(year >= 2026, Memory("ITCM", 0x0, 1024 * KIB), Memory("DTCM", 0x100000, 1024 * KIB), dma=dma)
    return CoralDevice(year >= 2026, dma=dma)


CORAL = coral_device()
