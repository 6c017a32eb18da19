"""Each chip as one value. The compiler and the simulators read it, and headers.py writes it as C++."""

from dataclasses import dataclass, replace
from typing import NamedTuple

KIB = 1024

SHIM_ROW = 0
MEMORY_ROW = 1
FIRST_CORE_ROW = 2


class Coordinates(NamedTuple):
    """The place of a tile in the array."""

    column: int
    row: int


@dataclass(frozen=True)
class TileKind:
    """A core, a memory tile or a shim. DMA counts in words."""

    memory_bytes: int
    channels: int  # DMA channels in each direction
    descriptors: int
    locks: int
    longest_transfer_words: int
    dimensions: int  # of a descriptor
    largest_size: int  # of one of its inner dimensions
    longest_stride_words: int


@dataclass(frozen=True)
class SwitchPorts:
    """The streams between two neighbouring switches. Memory tiles have none sideways."""

    upward: int
    downward: int
    sideways: int


@dataclass(frozen=True)
class ProductShape:
    """The bfloat16 blocks of one matrix instruction, and the square tile of sums that a core keeps."""

    width: int
    depth: int
    side: int
    rounded_panels: int  # of bfloat16s, that a core can send in place of its sums


@dataclass(frozen=True)
class AieRates:
    """What things cost, in cycles of the array's clock. docs/simulator.md gives the source of each."""

    hertz: float
    stream_bytes: int  # in a cycle
    words_per_read_stall: int  # a shim that reads loses a cycle this often
    read_latency: int  # before a shim's first word
    write_latency: int
    dram_bytes: int  # in a cycle, each way, for the whole device
    dram_line_bytes: int  # a shim's shortest burst
    dram_run_bytes: int  # what a run of adjacent words costs besides its lines
    task_gap: int  # between two shim tasks anywhere on the device
    first_task: int  # the same, when every earlier task has ended
    parameter_write: int  # of one word, by the instruction stream
    call: int  # of a kernel
    launch: int
    reconfiguration: int  # a new context, for any other design
    register_write: int  # a record of an instruction stream that loads code
    block_write_kib: int  # and each KiB that it carries
    longest_launch: int  # before the driver's watchdog might reset the NPU
    # What only the planner's estimates use.
    code_change: int  # what those come to, from one design for chains to another
    step: int  # finding a tile, calls and locks
    load: int  # of one register
    loop_latency: int  # of an iteration that is not pipelined with the next
    scalar_slowdown: int  # of one element in scalar code, against a whole vector
    f32_term: float  # one vector of a matrix product's terms
    bf16_term: float


@dataclass(frozen=True)
class HostRates:
    """Bytes a second of the CPU's work for the device. docs/simulator.md gives the source of each."""

    flush: float = 73e9  # of its caches
    copy: float = 25e9  # between the host's memory and a device copy
    staging: float = 0.3e9  # an element at a time


@dataclass(frozen=True)
class ChainSizes:
    """How a design for chains uses a core."""

    in_bytes: int = 2112  # of a packet: a power of two, with a little more for halos
    out_bytes: int = 1024  # smaller, since results must fill their packets exactly
    depth: int = 3  # packets of a stream in a memory tile, which has just enough descriptors for those
    core_depth: int = 2
    longest_row: int = 1056  # elements
    least_passes: int = 4  # that a kernel's loop makes however short its row, so that it can be pipelined


@dataclass(frozen=True)
class AieDevice:
    """An AMD NPU, or some of its columns. Row 0 holds the shims, row 1 the memory tiles, and the rest the cores."""

    model: str
    series: str  # AMD's name for its generation
    family: str  # MLIR-AIE's name for the device
    architecture: str  # Peano's name for its cores
    generation: int  # in the header of an instruction stream
    pci_device: int

    columns: int
    usable_columns: int  # those with a shim, which are all that AMD's tools reach
    silicon_columns: int
    core_rows: int
    core: TileKind
    memory: TileKind
    shim: TileKind
    switches: SwitchPorts
    queued_tasks: int  # on a shim's channel
    launch_buffers: int  # that the firmware can translate in one launch
    contexts: int  # that the driver has for all programs

    program_bytes: int
    vector_bytes: int
    access_bytes: int  # that one load or store moves, and so the alignment of vectors and of buffers
    load_slots: int
    product: ProductShape
    rates: AieRates

    host: HostRates = HostRates()
    chains: ChainSizes = ChainSizes()
    word_bytes: int = 4  # the unit of DMA and of streams
    # How fortlift uses memory.
    parameter_bytes: int = 1024  # of a core, written by the host before a launch
    scalar_bytes: int = 944  # the end of those, which is left for a loop's scalars
    reserved_bytes: int = 2048  # for the library's tables, the state that counts tiles, and gaps between buffers
    filler_bytes: int = 256 * KIB  # at the start of the host's staging buffer, where filler comes from and goes to
    most_axes: int = 12  # of a graph, with the one that tiling may add

    def with_columns(self, columns: int) -> "AieDevice":
        return replace(self, columns=columns)

    def lanes_of(self, element_bytes: int) -> int:
        return self.vector_bytes // element_bytes

    @property
    def lanes(self) -> int:
        """A kernel's values have so many lanes. A narrower element is widened, and a wider one takes two vectors."""
        return self.lanes_of(4)

    def alignment(self, element_bytes: int) -> int:
        """The alignment of the address from which a kernel loads all its lanes at once."""
        return min(self.vector_bytes, self.lanes * element_bytes)

    @property
    def name(self) -> str:
        """The name that a design uses. Only the simulator knows a device with more than the usable columns."""
        return self.family if self.columns == self.usable_columns else f"{self.family}_{self.columns}col"

    @property
    def shim_columns(self) -> int:
        return min(self.columns, self.usable_columns)

    @property
    def rows(self) -> int:
        return FIRST_CORE_ROW + self.core_rows

    @property
    def cores(self) -> int:
        return self.columns * self.core_rows


# The limits are those of MLIR-AIE's target model, and of amd/xdna-driver's npu1_regs.c.
PHOENIX = AieDevice(
    model="phoenix",
    series="XDNA1",
    family="npu1",
    architecture="aie2",
    generation=3,
    pci_device=0x1502,
    columns=4,
    usable_columns=4,
    silicon_columns=5,
    core_rows=4,
    core=TileKind(
        memory_bytes=64 * KIB,
        channels=2,
        descriptors=16,
        locks=16,
        longest_transfer_words=2**14 - 1,
        dimensions=3,
        largest_size=255,
        longest_stride_words=2**13,
    ),
    memory=TileKind(
        memory_bytes=512 * KIB,
        channels=6,
        descriptors=48,
        locks=64,
        longest_transfer_words=2**17 - 1,
        dimensions=4,
        largest_size=512,
        longest_stride_words=2**17,
    ),
    shim=TileKind(
        memory_bytes=0,
        channels=2,
        descriptors=16,
        locks=16,
        longest_transfer_words=2**32 - 1,
        dimensions=4,
        largest_size=1023,
        longest_stride_words=2**20,
    ),
    switches=SwitchPorts(upward=6, downward=4, sideways=4),
    queued_tasks=4,
    launch_buffers=5,
    contexts=6,
    program_bytes=16 * KIB,
    vector_bytes=64,
    access_bytes=32,
    load_slots=2,
    product=ProductShape(width=4, depth=8, side=64, rounded_panels=2),
    rates=AieRates(
        hertz=1.8e9,
        stream_bytes=4,
        words_per_read_stall=20,
        read_latency=330,
        write_latency=171,
        dram_bytes=15,  # 27 GB/s
        dram_line_bytes=64,
        dram_run_bytes=30,
        task_gap=520,
        first_task=3050,
        parameter_write=100,
        call=22,
        launch=194_400,  # 108 us
        reconfiguration=6_120_000,  # 3.4 ms
        register_write=180,  # 0.1 us
        block_write_kib=2700,  # 1.5 us
        longest_launch=2 * 800_000_000 // 3,  # 2 s at the slowest clock, if the chip takes thrice the model's cycles
        code_change=920_000,  # 0.51 ms
        step=450,
        load=2,
        loop_latency=18,
        scalar_slowdown=4,
        f32_term=1.86,
        bf16_term=0.27,
    ),
)

AIE_CHIPS = (PHOENIX,)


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


@dataclass(frozen=True)
class Memory:
    name: str
    start: int
    bytes: int

    @property
    def end(self) -> int:
        return self.start + self.bytes


@dataclass(frozen=True)
class CoralRates:
    """The cycles that the planner's estimates count with. docs/coral.md gives their sources."""

    load: int = 2  # besides one for each row of memory
    store: int = 3
    external_row: int = 3  # besides the SoC's wait
    dma_row: int = 7  # likewise
    latency: int = 6  # of a floating-point result
    branch: int = 2
    registers_per_cycle: int = 2  # of vector arithmetic


@dataclass(frozen=True)
class CoralDevice:
    """Google's Coral NPU. The map is that of the linker scripts and crossbar of google-coral/coralnpu."""

    vector_float: bool = True  # Zve32f, as in the 2026 core; the 2025 core has Zve32x
    itcm: Memory = Memory("ITCM", 0x0, 8 * KIB)
    dtcm: Memory = Memory("DTCM", 0x10000, 32 * KIB)
    external: Memory = Memory("external SRAM", 0x20000000, 4096 * KIB)
    dma: bool = False  # whether the SoC's descriptor engine is there; the core has none of its own
    dma_address: int = 0x40050000  # of that engine's registers
    dma_chain: int = 32  # the descriptors that a kernel hands it at once
    external_wait: int = 0  # cycles that the SoC adds to each access to external memory
    vector_bytes: int = 16  # in a register, and in a row of memory
    vector_registers: int = 32
    rates: CoralRates = CoralRates()

    @property
    def isa(self) -> str:
        return f"rv32imf_zve32{'f' if self.vector_float else 'x'}_zvl128b_zicsr_zifencei_zbb"


def coral_device(year: int = 2026, high_memory: bool = False, dma: bool = False) -> CoralDevice:
    if high_memory:
        return CoralDevice(year >= 2026, Memory("ITCM", 0x0, 1024 * KIB), Memory("DTCM", 0x100000, 1024 * KIB), dma=dma)
    return CoralDevice(year >= 2026, dma=dma)


CORAL = coral_device()
