"""The blocks of 32-bit words that a host writes before a launch and a core reads. Each is laid out here only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fortlift.devices import AieDevice


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    count: int | None = None  # of an array


@dataclass(frozen=True)
class ParameterBlock:
    name: str
    meaning: str
    members: tuple[Parameter, ...]

    def words(self, **values: int | Sequence[int]) -> Iterator[tuple[int, int]]:
        """The place and the value of each word that is given. An array may be given in part."""
        place = 0
        for member in self.members:
            value = values.pop(member.name, ())
            yield from enumerate([value] if isinstance(value, int) else value, place)
            place += member.count or 1
        assert not values, f"{self.name} has no {', '.join(values)}"


def pipeline_parameters(device: AieDevice) -> ParameterBlock:
    members = (
        Parameter("kernel", "its place in the design's table"),
        Parameter("first_tile", "of this core"),
        Parameter("tile_stride", "from one of its tiles to the next"),
        Parameter("end_tile", "past its last"),
        Parameter("rounds", "once its own tiles are done, a core passes filler"),
        Parameter("chunks", "the steps in a tile"),
        Parameter("extent", "of each axis", device.most_axes),
    )
    return ParameterBlock("PipelineParameters", "For a core of a pipeline.", _with_scalars(members, device))


def product_parameters(device: AieDevice) -> ParameterBlock:
    members = (
        Parameter("kernel", "its place in the design's table"),
        Parameter("first_round", "of this launch"),
        Parameter("rounds", "in this launch"),
        Parameter("rounds_along_i", "before the tiles move on along j"),
        Parameter("chunks", "the steps in a round"),
        Parameter("row", "of this core"),
        Parameter("rows", "that share a stream of left panels"),
        Parameter("first", "the origin of this core's tile in round 0, along i and j", 2),
        Parameter("size", "of its tile", 2),
        Parameter("stride", "how far the tile moves in a round", 2),
        Parameter("extent", "of i, j and k", 3),
        Parameter(
            "left_panels", "0, unless the launch rounds panels to bfloat16; `first` and `stride` then count those"
        ),
    )
    return ParameterBlock("ProductParameters", "For a core of a matrix product.", _with_scalars(members, device))


def _with_scalars(members: tuple[Parameter, ...], device: AieDevice) -> tuple[Parameter, ...]:
    used = sum(member.count or 1 for member in members)
    unused = (device.parameter_bytes - device.scalar_bytes) // device.word_bytes - used
    scalars = Parameter("scalars", "the loop's, with the widest first", device.scalar_bytes // device.word_bytes)
    return (*members, Parameter("unused", "the scalars lie at one place in every block", unused), scalars)


@dataclass(frozen=True)
class ChainCommands:
    """The kinds of a chain's commands, which are lists of half words. The first has the kind in its low bits.

    A move is three half words: how many words, from where, and to where.
    """

    refill: int = 0  # the next packet brings more commands, the first of which is a `take` with no moves
    take: int = 1  # with the number of moves out of the packet; then how many to give before the next; then the moves
    give: int = 2  # with the number of moves into the packet; then those
    move: int = 3  # likewise, within scratch
    call: int = 4  # with the kernel and the command's length; then the elements, the scalars' place and the operands
    end: int = 5  # the core leaves its loop, so that it can be given other code
    kind_bits: int = 3
    kernel_bits: int = 5


# The fixed parts of a Coral program's `request`. Which scalars and windows it has depends on the graph.
CORAL_FLAGS = ParameterBlock(
    "fl_flags",
    "What kind of launch this is.",
    (
        Parameter("resident", "the windows are in DTCM"),
        Parameter("first", "it begins the serial axes"),
        Parameter("last", "it ends them"),
    ),
)
CORAL_RANGE = ParameterBlock(
    "fl_range",
    "A launch's iterations of one axis.",
    (Parameter("start", "counted from 0"), Parameter("extent", "how many")),
)
