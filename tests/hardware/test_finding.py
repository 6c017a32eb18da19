"""Finding the tools and the chip, choosing the runtime, and what `fortlift doctor` says of them."""

import os
import resource
import shutil
import sys

import pytest

from fortlift.commands.doctor import examine
from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import digest
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.hardware.examine import examine_locked_memory
from fortlift.driver.hardware.vendor import find_mlir_aie, find_peano, find_vendor, find_xrt
from fortlift.driver.options import Options
from tests.hardware import mocks
from tests.hardware.mocks import machine

OLD_PEANO = "21.0.0.2026080301+c9c5ecb7"


@pytest.mark.parametrize(
    ("release", "peano", "reason"),
    [
        ("1.3.0", OLD_PEANO, "wrong results"),
        ("1.3.1", OLD_PEANO, "out of registers"),
        ("1.3.3", mocks.PEANO, "float constants"),
        ("1.3.3.dev7+g0123abc", mocks.PEANO, "float constants"),
        ("1.4.0", OLD_PEANO, "cannot link a float32 multiply"),
        ("1.4.4", OLD_PEANO, "cannot link a float32 multiply"),
    ],
)
def test_broken_releases_are_refused_with_the_one_to_install(install, release, peano, reason):
    install(release, peano)
    with pytest.raises(FortliftError, match=f"{reason}.*mlir_aie==1.4.4"):
        choose_runtime(Options(runtime="xrt"))


@pytest.mark.parametrize("release", ["0.0.1.2025050104+abc", "1.2.1", "1.3.5", "latest"])
def test_unknown_old_releases_are_refused(install, release):
    install(release)
    with pytest.raises(FortliftError, match=f"MLIR-AIE {release[:5]}.* is not .*mlir_aie==1.4.4"):
        find_vendor()


@pytest.mark.parametrize(
    ("release", "peano", "known"),
    [("1.3.4", OLD_PEANO, True), ("1.4.3.dev55+g10767b5", mocks.PEANO, False), ("1.10.0", mocks.PEANO, False)],
)
def test_other_releases_are_taken(install, capsys, release, peano, known):
    install(release, peano)
    found = choose_runtime(Options(runtime="xrt")).vendor
    assert (found.mlir_aie.release.text, found.peano.build) == (release, peano)
    assert capsys.readouterr().err == f"fortlift: using MLIR-AIE {release} (which fortlift does not know)\n" * (
        not known
    )


def test_the_wheels_are_found_through_the_path_or_in_our_own_python(tmp_path, monkeypatch):
    wheels = mocks.install_wheels(tmp_path)
    found = find_mlir_aie({"PATH": str(tmp_path / "bin")})
    assert (found.root, find_peano(found, {}).root) == (wheels.site / "mlir_aie", wheels.site / "llvm-aie")
    assert find_mlir_aie({"PATH": str(wheels.site / "mlir_aie/bin")}) == found
    with pytest.raises(FortliftError, match="cannot find MLIR-AIE"):
        find_mlir_aie({})
    monkeypatch.syspath_prepend(wheels.site)
    assert find_mlir_aie({}) == found


def test_a_build_from_source_must_be_told_its_release(tmp_path):
    wheels = mocks.install_wheels(tmp_path)
    (wheels.site / "mlir_aie-1.4.4.dist-info").rmdir()
    with pytest.raises(FortliftError, match="set FORTLIFT_MLIR_AIE"):
        find_mlir_aie(wheels.variables)
    assert find_mlir_aie({**wheels.variables, "FORTLIFT_MLIR_AIE": "1.4.2"}).release.number == (1, 4, 2)


def test_a_variable_that_names_the_wrong_folder_is_not_passed_over(tmp_path):
    mocks.install_wheels(tmp_path)
    with pytest.raises(FortliftError, match=r"MLIR_AIE_INSTALL_DIR names .* which has no bin/aiecc"):
        find_mlir_aie({"PATH": str(tmp_path / "bin"), "MLIR_AIE_INSTALL_DIR": str(tmp_path / "lib")})


def test_a_distributions_xrt_is_found_unless_it_is_too_old(tmp_path):
    lib = f"lib/{os.uname().machine}-linux-gnu"
    prefix = mocks.install_hollow_xrt(tmp_path / "usr", lib)
    assert find_xrt({}, tmp_path).lib == prefix / lib
    (prefix / "include/xrt/xrt_hw_context.h").unlink()
    with pytest.raises(FortliftError, match="too old"):
        find_xrt({}, tmp_path)


def test_auto_takes_an_npu_with_its_tools_and_says_so(tmp_path, install, capsys):
    install("1.4.2")
    chosen = choose_runtime(Options(), root=machine(tmp_path))
    assert (chosen.runtime, chosen.mlir_aie) == ("xrt", (1, 4, 2))
    assert capsys.readouterr() == ("", f"fortlift: using the NPU at {tmp_path}/dev/accel/accel0, with MLIR-AIE 1.4.2\n")


@pytest.mark.parametrize(
    ("kind", "options", "removed", "reason"),
    [
        ({"device": "0x17f0"}, Options(), None, "XDNA2"),
        ({"driver": False}, Options(), None, "amdxdna driver"),
        ({"node": False}, Options(), None, "--device"),
        ({}, Options(columns=5), None, "--columns 5"),
        ({}, Options(), "**/clang++", "cannot find Peano"),
        ({}, Options(), "**/libxrt_driver_xdna*", "plug-in"),
    ],
)
def test_auto_says_why_it_passes_an_npu_over(tmp_path, install, capsys, kind, options, removed, reason):
    install()
    if removed:
        next(tmp_path.glob(removed)).unlink()
    chosen = choose_runtime(options, root=machine(tmp_path, **kind))
    (line,) = capsys.readouterr().err.splitlines()
    assert (chosen.runtime, chosen.vendor) == ("sim", None)
    assert line.startswith("fortlift: using the simulator: ") and reason in line


def test_without_an_npu_auto_speaks_only_to_a_terminal(tmp_path, install, capsys, monkeypatch):
    install()
    assert choose_runtime(Options(), root=machine(tmp_path, None)).runtime == "sim"
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    choose_runtime(Options(), root=tmp_path)
    assert capsys.readouterr().err == "fortlift: using the simulator: this machine has no NPU\n"


def test_a_later_chip_never_gets_our_code(tmp_path, install):
    install()
    with pytest.raises(FortliftError, match="only for XDNA1"):
        choose_runtime(Options(runtime="xrt"), root=machine(tmp_path, "0x17f0"))


def test_the_choice_and_the_tools_are_part_of_the_cache_key(tmp_path, install):
    wheels, root = install(), machine(tmp_path)
    keys = [digest(choose_runtime(Options(), root=root)) for _ in range(2)]
    for file in (wheels.site / "llvm-aie/bin/clang++", tmp_path / "xrt/include/xrt/xrt_kernel.h"):
        file.write_text(file.read_text() + "\n")
        keys.append(digest(choose_runtime(Options(), root=root)))
    shutil.rmtree(root / "dev")
    keys.append(digest(choose_runtime(Options(), root=root)))
    assert keys[0] == keys[1] and len(set(keys)) == 4


def rows(text):
    return {line[2:20].strip(): line[20:].split(maxsplit=1) for line in text.splitlines() if line.startswith("  ")}


def test_doctor_on_a_laptop_that_is_ready(tmp_path, install, capsys):
    install()
    assert examine(machine(tmp_path))
    text = capsys.readouterr().out
    roles = ("chip", "driver", "device node", "MLIR-AIE", "Peano", "XRT", "XRT's plug-in", "xclbinutil")
    assert {rows(text)[role][0] for role in roles} == {"ok"}
    assert "firmware 1.5.5.391" in text and "auto uses the NPU" in text


def test_doctor_gives_a_remedy_for_each_fault(tmp_path, install, capsys, monkeypatch):
    install("1.3.0")
    monkeypatch.delenv("XILINX_XRT")
    monkeypatch.setattr(os, "access", lambda path, _: "accel" not in str(path))  # root may use any file
    assert examine(machine(tmp_path)), "the simulators need none of it"
    found = rows(capsys.readouterr().out)
    remedies = {"device node": "usermod -aG render", "MLIR-AIE": "mlir_aie==1.4.4", "Peano": "llvm-aie==", "XRT": "apt"}
    for role, remedy in remedies.items():
        assert found[role][0] != "ok" and remedy in found[role][1]


def test_doctor_judges_the_limit_of_locked_memory():
    assert examine_locked_memory(resource.RLIM_INFINITY).state == "ok"
    usual = examine_locked_memory(8 << 20)
    assert usual.state == "low" and "8 MiB, too little" in usual.text and "memlock unlimited" in usual.text
