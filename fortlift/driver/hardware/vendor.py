"""Finds MLIR-AIE, Peano and XRT. Every run may ask, so a tool is started only when it is new."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import stamps
from fortlift.driver.hardware.identify import Environment, release_text, version_text, wheel_version
from fortlift.driver.hardware.releases import INSTALL_MLIR_AIE, INSTALL_PEANO, Release, accept_peano, accept_release

INSTALL_XRT = "on Ubuntu, run `sudo apt install libxrt2 libxrt-npu2 libxrt-dev libxrt-utils uuid-dev`"

_PEANOS_OWN = "lib/aie2-none-unknown-elf"  # a core's start-up code and C library, which no other clang has


class NotInstalled(FortliftError):
    """A tool is absent, rather than unfit."""


@dataclass(frozen=True)
class MlirAie:
    root: Path
    release: Release

    @property
    def aiecc(self) -> Path:
        return self.root / "bin" / "aiecc"

    @property
    def translator(self) -> Path:
        return self.root / "bin" / "aie-translate"

    @property
    def api(self) -> Path:
        return self.root / "include/aie_api/aie.hpp"


@dataclass(frozen=True)
class Peano:
    root: Path
    build: str | None = None

    @property
    def clang(self) -> Path:
        return self.root / "bin" / "clang++"

    @property
    def linker(self) -> Path:
        return self.root / "bin" / "ld.lld"


@dataclass(frozen=True)
class Xrt:
    root: Path
    include: Path
    lib: Path
    stamps: tuple[object, ...] = ()


@dataclass(frozen=True)
class Vendor:
    """AMD's tools. This is plain data that changes when one of them is replaced, so it can be part of a cache key."""

    mlir_aie: MlirAie
    peano: Peano
    xrt: Xrt
    stamps: tuple[object, ...] = ()


def find_vendor(environment: Environment = os.environ, root: Path = Path("/")) -> Vendor:
    mlir_aie = find_mlir_aie(environment)
    peano, xrt = find_peano(mlir_aie, environment), find_xrt(environment, root)
    find_xclbinutil(mlir_aie, xrt, environment)
    files = [mlir_aie.aiecc, mlir_aie.translator, mlir_aie.api, peano.clang, peano.linker]
    return Vendor(mlir_aie, peano, xrt, tuple(stamps(files)))


def identify_mlir_aie(environment: Environment) -> MlirAie:
    """Its place and release. Its programs may still be unfit. An old one may have only an aiecc.py."""
    candidates = (*_beside_aiecc(environment), *(Path(site, "mlir_aie") for site in sys.path))
    root = _root("MLIR-AIE", environment, "MLIR_AIE_INSTALL_DIR", candidates, "bin/aiecc*", INSTALL_MLIR_AIE)
    return MlirAie(root, accept_release(release_text(root, min(root.glob("bin/aiecc*")), environment)))


def find_mlir_aie(environment: Environment) -> MlirAie:
    found = identify_mlir_aie(environment)
    _require_whole(str(found.release), found.aiecc, found.translator, found.api)
    version_text(found.aiecc, environment)
    return found


def find_peano(mlir_aie: MlirAie | None, environment: Environment) -> Peano:
    beside = [mlir_aie.root.with_name("llvm-aie")] if mlir_aie else []
    candidates = [*beside, *(Path(site, "llvm-aie") for site in sys.path), *_peanos_on_the_path(environment)]
    root = _root("Peano", environment, "PEANO_INSTALL_DIR", candidates, "bin/clang++", INSTALL_PEANO)
    if not (root / _PEANOS_OWN).is_dir():
        raise FortliftError(f"{root} is not Peano, or not all of it, since it has no {_PEANOS_OWN}")
    found = Peano(root, wheel_version(root, "llvm-aie"))
    if mlir_aie:
        accept_peano(found.build, mlir_aie.release)
    programs = [found.clang, found.linker, root / "bin/opt", root / "bin/llc"]  # aiecc runs the last two
    _require_whole("Peano", *programs)
    for program in programs:
        version_text(program, environment)
    return found


def find_xrt(environment: Environment, root: Path = Path("/")) -> Xrt:
    named = environment.get("XILINX_XRT")
    prefixes = [Path(named).absolute()] if named else [root / "opt/xilinx/xrt", root / "usr", root / "usr/local"]
    where = f"in {named}, which XILINX_XRT names" if named else "in /opt/xilinx/xrt or /usr"
    for prefix in prefixes:
        libs = (prefix / name for name in ("lib", "lib64", f"lib/{os.uname().machine}-linux-gnu"))
        lib = _holding(libs, "libxrt_coreutil.so")
        include = _holding([prefix / "include", prefix / "include/xrt"], "xrt/xrt_device.h")
        if lib and include:
            if not (include / "xrt/xrt_hw_context.h").is_file():
                raise FortliftError(f"the XRT in {prefix} is too old to know NPUs; install XRT 2.20 or later")
            return Xrt(prefix, include, lib, tuple(stamps([lib / "libxrt_coreutil.so", include / "xrt/xrt_kernel.h"])))
    raise NotInstalled(f"cannot find XRT's library and headers {where}; {INSTALL_XRT}")


def search_path(mlir_aie: MlirAie, xrt: Xrt, inherited: str) -> str:
    """Where aiecc looks for the programs that it starts."""
    return os.pathsep.join([inherited, str(mlir_aie.root / "bin"), str(xrt.root / "bin")])


def find_xclbinutil(mlir_aie: MlirAie, xrt: Xrt, environment: Environment) -> str:
    if path := shutil.which("xclbinutil", path=search_path(mlir_aie, xrt, environment.get("PATH", os.defpath))):
        return path
    raise NotInstalled(f"cannot find XRT's xclbinutil, which aiecc needs; {INSTALL_XRT}")


def find_plugin(xrt: Xrt) -> Path:
    """What XRT loads to reach the driver. A build does not need it."""
    if plugin := next(xrt.lib.glob("libxrt_driver_xdna.so*"), None):
        return plugin
    raise NotInstalled(f"{xrt.lib} lacks XRT's plug-in for NPUs, libxrt_driver_xdna; {INSTALL_XRT}")


def _root(
    name: str, environment: Environment, variable: str, candidates: Iterable[Path], mark: str, install: str
) -> Path:
    named = environment.get(variable)
    if root := _holding([Path(named)] if named else candidates, mark):
        return root.resolve()
    if named:
        raise FortliftError(f"{variable} names {named}, which has no {mark.rstrip('*')}")
    raise NotInstalled(f"cannot find {name}; run `{install}`, or set {variable}")


def _holding(folders: Iterable[Path], pattern: str) -> Path | None:
    return next((folder for folder in folders if any(folder.glob(pattern))), None)


def _beside_aiecc(environment: Environment) -> Iterator[Path]:
    """The aiecc on the PATH is the program itself, or a launcher in a Python environment that holds the wheel."""
    if path := shutil.which("aiecc", path=environment.get("PATH", os.defpath)):
        prefix = Path(path).resolve().parent.parent
        yield from sorted(prefix.glob("lib*/python*/*-packages/mlir_aie"))
        yield prefix


def _peanos_on_the_path(environment: Environment) -> Iterator[Path]:
    """An ordinary clang may well come first."""
    for folder in environment.get("PATH", os.defpath).split(os.pathsep):
        if path := shutil.which("clang++", path=folder):
            prefix = Path(path).resolve().parent.parent
            if (prefix / _PEANOS_OWN).is_dir():
                yield prefix


def _require_whole(name: str, *files: Path) -> None:
    if lost := next((file for file in files if not os.path.isfile(file)), None):
        raise FortliftError(f"{name} lacks {lost}; remove what is left of it, and install it afresh")
