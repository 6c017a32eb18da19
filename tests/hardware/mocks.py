"""Installations of AMD's tools, and machines, made of mocks in temporary folders."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from fortlift.driver.cache import cached, contents, digest
from fortlift.driver.libraries import Support, maths_library, simulator_library
from fortlift.simulator.aie.build import INCLUDE_DIRECTORY
from tests.support import ROOT, write

HERE = Path(__file__).parent
PEANO = "22.0.0.2026092101+0006955e"
REPLACED = {  # by mock_xrt.cc
    "_ZN3xrt2boC1ERKNS_6deviceEmNS0_5flagsEj": "simulated_bo",
    "_ZN3xrt2boC2ERKNS_6deviceEmNS0_5flagsEj": "simulated_bo_base",
    "_ZN3xrt3run5startEv": "simulated_start",
    "_ZN3xrt2bo4syncE18xclBOSyncDirectionmm": "simulated_sync",
}


def script(file: Path, text: str) -> None:
    write(file.parent, file.name, f"#!/bin/sh\n{text}\n").chmod(0o755)


@dataclass(frozen=True)
class Wheels:
    """A Python environment into which pip has put MLIR-AIE and Peano."""

    folder: Path

    @property
    def site(self) -> Path:
        return self.folder / "lib/python3.12/site-packages"

    @property
    def variables(self) -> dict[str, str]:
        return {"MLIR_AIE_INSTALL_DIR": str(self.site / "mlir_aie")}

    def calls(self, tool: str) -> list[list[str]]:
        """The arguments of each call of a tool so far."""
        log = self.folder / f"{tool}.log"
        return [line.split("\t")[:-1] for line in log.read_text().splitlines()] if log.exists() else []


def install_wheels(folder: Path, release: str = "1.4.4", peano: str = PEANO, commit: str = "0123abc") -> Wheels:
    """As the real ones do, the programs give a commit for their version, and no release."""
    versions = {"aiecc": f"aiecc (mlir-aie declarative driver)\n  git SHA:  {commit}"}

    def tool(file: Path, *command: str | Path) -> None:
        log = shlex.quote(str(folder / f"{file.stem}.log"))
        record = f"""printf '%s\\n' "$(printf '%s\\t' "$@")" >> {log}"""
        asked, version = shlex.quote(str(folder / "asked.txt")), shlex.quote(versions.get(file.name, "LLVM 22"))
        answer = f'[ "$1" = --version ] && echo {file.name} >> {asked} && echo {version} && exit'
        run = f'PYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(map(str, command))} "$@"'
        script(file, f"{answer}\n{record}\n{run}")

    wheels = Wheels(folder)
    aiecc = "aiecc.py" if release.startswith(("1.1.", "1.2.")) else "aiecc"
    tool(wheels.site / "mlir_aie/bin" / aiecc, sys.executable, HERE / "mock_aiecc.py")
    options = '[ "$1 $2 $4" = "-aie-npu-to-binary -aie-sequence-name=configure -o" ]'
    script(wheels.site / "mlir_aie/bin/aie-translate", f'{options} && cp "$3" "$5"')
    tool(wheels.site / "llvm-aie/bin/clang++", sys.executable, "-S", HERE / "mock_clang.py")
    tool(wheels.site / "llvm-aie/bin/ld.lld", "ld")
    for name in ("opt", "llc"):
        tool(wheels.site / "llvm-aie/bin" / name, "false")
    (wheels.site / "llvm-aie/lib/aie2-none-unknown-elf").mkdir(parents=True)
    script(folder / "bin" / aiecc, "exit 1")  # pip's launcher, which only shows the way
    write(wheels.site, "mlir_aie/include/aie_api/aie.hpp", "")
    for record in (f"mlir_aie-{release}", f"llvm_aie-{peano}"):
        (wheels.site / f"{record}.dist-info").mkdir()
    return wheels


def install_hollow_xrt(prefix: Path, lib: str = "lib") -> Path:
    """Enough to compile against."""
    shutil.copytree(INCLUDE_DIRECTORY / "xrt", prefix / "include/xrt")
    script(prefix / "bin/xclbinutil", "exit 1")
    for name in ("libxrt_coreutil.so", "libxrt_driver_xdna.so.2"):
        write(prefix, f"{lib}/{name}", "")
    write(prefix, f"{lib}/libuuid.a", b"!<arch>\n")
    return prefix


def simulated_xrt() -> Path:
    """It lies in fortlift's cache, so that all the workers of a test run share the runtime that is compiled for it."""
    simulator, maths = simulator_library(Support()), maths_library(Support())

    def fill(entry: Path) -> None:
        install_hollow_xrt(entry)
        renames = [f"--redefine-sym={old}={new}" for old, new in REPLACED.items()]
        subprocess.run(["objcopy", *renames, simulator, entry / "simulator.a"], check=True)
        archives = ["-Wl,--whole-archive", entry / "simulator.a", maths, "-Wl,--no-whole-archive"]
        words = ["-std=c++17", "-shared", "-fPIC", f"-I{INCLUDE_DIRECTORY}", HERE / "mock_xrt.cc", *archives]
        subprocess.run(["g++", *words, "-o", entry / "lib/libxrt_coreutil.so"], check=True)

    return cached("mock-xrt", digest(str(simulator), str(maths), contents([HERE / "mock_xrt.cc"])), fill)


def machine(root: Path, device: str | None = "0x1502", driver: bool = True, node: bool = True) -> Path:
    """The /sys and /dev of a laptop, with a GPU and perhaps an NPU."""
    for address, number in {"0000:c3:00.0": "0x15bf", "0000:c4:00.1": device}.items():
        if number:
            write(root, f"sys/bus/pci/devices/{address}/vendor", "0x1022\n")
            write(root, f"sys/bus/pci/devices/{address}/device", f"{number}\n")
    if device and driver:
        write(root, "sys/bus/pci/devices/0000:c4:00.1/accel/accel0/dev", "261:0\n")
        write(root, "sys/bus/pci/devices/0000:c4:00.1/fw_version", "1.5.5.391\n")
    if device and driver and node:
        write(root, "dev/accel/accel0", "")
    return root
