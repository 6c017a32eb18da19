"""A chip's constants and its parameter blocks as C++, for the runtimes, the kernels and the AIE's simulator."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path

from fortlift import parameters
from fortlift.devices import CORAL, FIRST_CORE_ROW, LAPTOP_CPU, AieDevice

_CORAL_HEADER = "fortlift_coral_chip.h"
_OPENING = ("// Written by fortlift from devices.py, where each constant is explained.", "#pragma once", "")


def chip_headers(chip: AieDevice) -> dict[str, str]:
    """The text of each, by the name of its file."""
    return {"fortlift_chip.h": _aie_header(chip), _CORAL_HEADER: _coral_header()}


def write_chip_headers(chip: AieDevice, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in chip_headers(chip).items():
        (folder / name).write_text(text)


def write_coral_header(folder: Path) -> None:
    (folder / _CORAL_HEADER).write_text(_coral_header())


def _aie_header(chip: AieDevice) -> str:
    derived = {"first_core_row": FIRST_CORE_ROW, "rows": chip.rows}
    lines = [*_OPENING, "#include <stdint.h>", "", "namespace fortlift::chip {", "", *_constants(chip)]
    lines += [_constant(name, value) for name, value in derived.items()]
    lines += ["", "namespace commands {", *_constants(parameters.ChainCommands()), "}  // namespace commands"]
    lines += ["", "namespace assumed_cpu {", *_constants(LAPTOP_CPU), "}  // namespace assumed_cpu"]
    for block in (parameters.pipeline_parameters(chip), parameters.product_parameters(chip)):
        lines += ["", *_struct(block)]
    return "\n".join([*lines, "", "}  // namespace fortlift::chip", ""])


def _coral_header() -> str:
    """It is C too. It holds what all of Coral's cores share: the rest is in linker scripts and in the host's tables."""
    lines = [*_OPENING, "#include <stdint.h>", ""]
    shared = ("vector_bytes", "dma_address", "dma_chain")
    lines += [f"#define FL_{name.upper()} {getattr(CORAL, name)}" for name in shared]
    for block in (parameters.CORAL_FLAGS, parameters.CORAL_RANGE):
        lines += ["", *_struct(block)]
    return "\n".join([*lines, ""])


def _constants(value: object) -> Iterator[str]:
    """A part of the value, such as its rates, becomes a namespace."""
    assert is_dataclass(value)
    for field in fields(value):
        if is_dataclass(part := getattr(value, field.name)):
            yield from (f"namespace {field.name} {{", *_constants(part), f"}}  // namespace {field.name}")
        else:
            yield _constant(field.name, part)


def _constant(name: str, value: float | str) -> str:
    if isinstance(value, str):
        return f'constexpr char {name}[] = "{value}";'
    type = "double" if isinstance(value, float) else "int" if value < 2**31 else "int64_t"
    return f"constexpr {type} {name} = {value};"


def _struct(block: parameters.ParameterBlock) -> Iterator[str]:
    yield from (f"// {block.meaning} The host writes it before a launch.", f"struct {block.name} {{")
    for member in block.members:
        length = f"[{member.count}]" if member.count else ""
        yield f"  int32_t {member.name}{length};  // {member.meaning}"
    yield "};"
