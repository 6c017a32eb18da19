"""The Makefile of a folder that `compile -o` writes."""

import os
import shlex
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import Command, words_of
from fortlift.driver.hardware import commands
from fortlift.driver.hardware.releases import OLDEST
from fortlift.driver.hardware.vendor import MlirAie, Peano, Vendor, Xrt, find_peano, find_xrt, identify_mlir_aie
from fortlift.driver.libraries import Support
from fortlift.driver.objects import fortran_flags
from fortlift.driver.options import Options
from fortlift.driver.rendering import template
from fortlift.driver.tools import FORTRAN
from fortlift.driver.units import CPU_FILE_ENDING, CPU_KERNEL_FLAGS, Unit

SUPPORT = "support"


def makefile(units: Sequence[Unit], command: Command, options: Options, targets: Collection[str]) -> str:
    file = "templates/Makefile.jinja" if "aie" in targets else "templates/Makefile.coral.jinja"
    return template("fortlift.driver", file, shell=_for_make, recipe=_recipe, stem=lambda name: Path(name).stem).render(
        hosted=any(unit.fortran or unit.host for unit in units),
        units=[(unit, fortran_flags(unit, command)) for unit in units],
        loaders=[name for unit in units if not unit.fortran for name in unit.host],
        link=[*words_of(command.items), *Support().wraps],
        compiler=FORTRAN.find() if os.environ.get("FORTLIFT_FC") else [FORTRAN.default],
        has_coral_loops="coral" in targets,
        python=[sys.executable],
        **(_vendors_rules(options) if "aie" in targets else {}),
    )


def _vendors_rules(options: Options) -> dict[str, object]:
    """The commands that fortlift would run itself, with make's variables for the places of the tools."""
    xrt = Xrt(Path("$(XILINX_XRT)"), Path("$(XRT_INCLUDE)"), Path("$(XRT_LIB)"))
    vendor = Vendor(MlirAie(Path("$(MLIR_AIE_INSTALL_DIR)"), OLDEST), Peano(Path("$(PEANO_INSTALL_DIR)")), xrt)
    support = Support(Path(SUPPORT), vendor=vendor)
    return {
        "release": OLDEST.text,
        "found": _found(),
        "has_fifth_column": options.columns > options.chip.usable_columns,
        "compile_kernels": commands.compile_kernels(vendor, support, "$<", "$@"),
        "merge_kernels": commands.merge_kernels(vendor, ["$^"], "$@"),
        "compile_design": partial(commands.compile_design, vendor),
        "encode_configuration": partial(commands.encode_configuration, vendor),
        "host_flags": support.cxx_flags,
        "cpu_ending": CPU_FILE_ENDING,
        "cpu_flags": CPU_KERNEL_FLAGS,
        "link_xrt": commands.link_xrt(xrt),
    }


def _found() -> dict[str, str]:
    """Where the tools are on this machine. The folder may well be built on another."""
    found = {}
    with suppress(FortliftError):
        mlir_aie = identify_mlir_aie(os.environ)
        found["mlir_aie"] = str(mlir_aie.root)
        found["peano"] = str(find_peano(mlir_aie, os.environ).root)
    with suppress(FortliftError):
        xrt = find_xrt(os.environ)
        found["xrt"] = str(xrt.root)
        found["include"], found["lib"] = (str(folder.relative_to(xrt.root)) for folder in (xrt.include, xrt.lib))
    return {name: _escaped(path) for name, path in found.items()}


def _recipe(words: Sequence[str]) -> str:
    """For our own words, which hold make's variables. Those that name a place may have spaces in them."""
    return " ".join(f'"{word}"' if "$(" in word else word for word in words)


def _for_make(words: Sequence[str]) -> str:
    """Words as they must stand in a recipe, to reach the program unchanged through make and the shell."""
    return _escaped(shlex.join(words))


def _escaped(text: str) -> str:
    if "\n" in text:
        raise FortliftError("a Makefile cannot hold a path or flag with a line break")
    return text.replace("$", "$$").replace("#", "$(HASH)")
