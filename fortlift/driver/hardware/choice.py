"""Settles `--runtime`: the simulator, or the NPU with the tools that build for it."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import NO_FLAGS, Command
from fortlift.driver.hardware.chip import Chip, find_chip, require_locked_memory
from fortlift.driver.options import Options, require_buildable_for_npu

# What a shared library's loops call, as C++ mangles it. The runtimes name it differently, so no linker can mix them.
_ENTRY_POINTS = {"sim": b"fortlift3aie13for_simulator3run", "xrt": b"fortlift3aie7for_xrt3run"}
_CORAL_ENTRY_POINT = b"fortlift5coral3run"
# An object has only graphs, which suit either runtime, but it says so if it was compiled for one.
ASKED_FOR = {"sim": "fortlift_runtime_sim", "xrt": "fortlift_runtime_xrt"}


def choose_runtime(options: Options, link: Command = NO_FLAGS, root: Path = Path("/")) -> Options:
    """The options with `sim` or `xrt` for their runtime. Files on the `link` line may be built for one of the two."""
    marks = [*_ENTRY_POINTS.items(), *((runtime, mark.encode()) for runtime, mark in ASKED_FOR.items())]
    built = {runtime: file for runtime, mark in marks if (file := _file_with(mark, link))}
    if len(built) > 1:
        raise FortliftError(f"{built['sim']} was built with --runtime sim and {built['xrt']} with xrt; rebuild one")
    for runtime, file in built.items():
        if options.runtime not in ("auto", runtime):
            raise FortliftError(f"{file} was built with --runtime {runtime}, not {options.runtime}; rebuild it")
        chosen = _for_npu(options, find_chip(root), root) if runtime == "xrt" else replace(options, runtime="sim")
        if options.runtime == "auto":
            _say(f"using {'the NPU' if chosen.vendor else 'the simulator'}, as {file} does", find_chip(root))
        return chosen
    if options.runtime == "sim" or options.target != "aie":
        return replace(options, runtime="sim")
    if options.runtime == "xrt":
        chosen = _for_npu(options, find_chip(root), root)
        if chosen.vendor and not chosen.vendor.mlir_aie.release.is_known:
            print(f"fortlift: using {chosen.vendor.mlir_aie.release}", file=sys.stderr)
        return chosen
    chip = find_chip(root)
    chosen, account = automatic(options, chip, root)
    _say(f"using {account}", chip)
    return chosen


def automatic(options: Options, chip: Chip | None, root: Path) -> tuple[Options, str]:
    """What `auto` chooses, and why."""
    if not chip:
        return replace(options, runtime="sim"), "the simulator: this machine has no NPU"
    from fortlift.driver.hardware.vendor import find_plugin

    try:
        chip.require_supported()
        node = chip.usable_node()
        chosen = _for_npu(options, chip, root)
        assert chosen.vendor
        find_plugin(chosen.vendor.xrt)
        require_locked_memory()
    except FortliftError as obstacle:
        return replace(options, runtime="sim"), f"the simulator: {obstacle}"
    return chosen, f"the NPU at {node}, with {chosen.vendor.mlir_aie.release}"


def has_device_loops(link: Command) -> bool:
    """Whether a shared library on the line has any."""
    return any(_file_with(mark, link) for mark in (*_ENTRY_POINTS.values(), _CORAL_ENTRY_POINT))


def _for_npu(options: Options, chip: Chip | None, root: Path) -> Options:
    """A machine with no NPU may still build for one."""
    from fortlift.driver.hardware.vendor import find_vendor

    require_buildable_for_npu(options)
    if chip:
        chip.require_supported()
    vendor = options.vendor or find_vendor(root=root)
    return replace(options, runtime="xrt", vendor=vendor)


def _say(text: str, chip: Chip | None) -> None:
    """With no NPU there was nothing to choose, so pipes and logs are spared the line."""
    if chip or sys.stderr.isatty():
        sys.stderr.write(f"fortlift: {text}\n")
        sys.stderr.flush()


def _file_with(mark: bytes, link: Command) -> str | None:
    return next((name for name, content in linked_contents(link) if content.find(mark) >= 0), None)


def linked_contents(link: Command) -> Iterator[tuple[str, mmap.mmap]]:
    """The objects and libraries that a link line names."""
    for name in _linked_files(link):
        with (
            suppress(OSError, ValueError),  # the linker will say what is wrong with it
            open(name, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            yield name, content


def _linked_files(link: Command) -> Iterator[str]:
    yield from (file.path for file in link.inputs if not file.is_source and os.path.isfile(file.path))
    folders = [*link.values("-L"), *filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))]
    for library in link.values("-l"):
        names = [library[1:]] if library.startswith(":") else [f"lib{library}.so", f"lib{library}.a"]
        paths = (os.path.join(folder, name) for folder in folders for name in names)
        if path := next(filter(os.path.isfile, paths), None):
            yield path
