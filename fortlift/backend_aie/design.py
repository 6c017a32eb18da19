"""What the templates need to write a design in MLIR-AIE's aie dialect."""

from collections.abc import Mapping
from itertools import accumulate

from fortlift.backend_aie import product
from fortlift.backend_aie.sample import sample
from fortlift.hlaie.ir import Design, External, Kernel, Memory
from fortlift.hostcode.citations import cite

STATE_WORDS = 32  # at least the size of core::State


def mlir_fields(design: Design, kernel_object: str) -> dict[str, object]:
    words = {stream.name: stream.bytes // 4 for stream in design.streams}
    return {
        "design": design,
        "wiring": design.wiring,
        "positions": dict.fromkeys(cite(routine.program.position) for routine in design.routines[0]),
        "tiles": {_tile_name(part): part.place for part in design.parts.values()},
        "tile_of": {name: _tile_name(part) for name, part in design.parts.items()},
        "stages": [_stage(design, number) for number in range(design.wiring.stages)],
        "links": [_link(words, *sides) for memory in design.memories for sides in memory.links],
        "object": kernel_object,
        "parameter_words": design.wiring.device.parameter_bytes // 4,
        "state_words": product.STATE_WORDS if design.wiring.panels else STATE_WORDS,
        "sample": sample(design),
    }


def stage_symbol(design: Design, stage: int) -> str:
    return design.name if design.wiring.stages == 1 else f"{design.name}_stage{stage + 1}"


def stack_bytes(design: Design, stage: int) -> int:
    """Also the address of the parameters, which lie just above the stack."""
    return max(routine.stage.cut.stack_bytes for routine in design.routines[stage])


def _tile_name(part: External | Memory | Kernel) -> str:
    assert part.place
    column, row = part.place
    if isinstance(part, Kernel):
        return f"pe{column}_{row}"
    return f"mem{column}" if isinstance(part, Memory) else f"shim{column}"


def _link(words: Mapping[str, int], *sides: tuple[str, ...]) -> str:
    names = (f"[{', '.join(f'@{name}' for name in side)}]" for side in sides)
    starts = (accumulate((words[name] for name in side[:-1]), initial=0) for side in sides)
    offsets = (str(list(start) if len(side) > 1 else []) for side, start in zip(sides, starts, strict=True))
    return f"{' -> '.join(names)} ({' '.join(offsets)})"


def _stage(design: Design, number: int) -> dict[str, object]:
    in_words, out_words = (size // 4 for size in design.wiring.packet_bytes[number : number + 2])
    scratch = max(16, *(routine.stage.scratch_bytes // 4 for routine in design.routines[number]))
    return {
        "symbol": stage_symbol(design, number),
        "in_words": in_words,
        "out_words": out_words,
        "scratch_words": scratch,
        "stack_bytes": stack_bytes(design, number),
        "types": ", ".join(
            f"memref<{size}xi32>"
            for size in (design.wiring.device.parameter_bytes // 4, STATE_WORDS, in_words, scratch)
        ),
    }
