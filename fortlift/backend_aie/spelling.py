"""How each release of MLIR-AIE spells the few constructs of our designs that have changed."""

from dataclasses import dataclass

ReleaseNumber = tuple[int, int, int]

NEWEST: ReleaseNumber = (1, 4, 4)


@dataclass(frozen=True)
class Spelling:
    sequence: str
    functions_name_objects: bool  # `link_with` is on each function, rather than on the core
    writes_take_values: bool  # `rtp_write` takes an SSA value, rather than a literal
    acquires_give_memrefs: bool  # rather than a subview


def spelling_of(release: ReleaseNumber) -> Spelling:
    return Spelling(
        sequence="aie.runtime_sequence" if release >= (1, 2, 0) else "aiex.runtime_sequence",
        functions_name_objects=release >= (1, 3, 0),
        writes_take_values=release >= (1, 4, 0),
        acquires_give_memrefs=release >= (1, 4, 3),
    )


def buffer_multiple(release: ReleaseNumber) -> int:
    """In bytes. Early releases lay buffers end to end, so only their sizes can keep them aligned for vectors."""
    return 4 if release >= (1, 3, 4) else 32


def dotted(release: ReleaseNumber) -> str:
    return ".".join(map(str, release))
