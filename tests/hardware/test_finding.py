"""Finding the tools and the chip, choosing the runtime, and what `fortlift doctor` says of them."""

import os
import shutil
import sys

import pytest

from fortlift.commands.doctor import examine
from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import digest
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.hardware.vendor import find_mlir_aie, find_peano, find_vendor, find_xrt
from fortlift.driver.options import Options
from tests.hardware import mocks
from tests.hardware.mocks import machine
from tests.support import execute, write

OLD_PEANO = "21.0.0.2026080301+c9c5ecb7"


@pytest.mark.parametrize(
    ("release", "peano", "reason"),
    [
        ("1.1.0", OLD_PEANO, "1.1.0 is too old: fortlift needs 1.4.3 or later"),
        ("1.4.2", mocks.PEANO, "1.4.2 is too old"),
        ("1.3.3.dev7+g0123abc", mocks.PEANO, "is too old"),
        ("0.0.1.2025100604+e05f571", mocks.PEANO, "is too old"),
        ("latest", mocks.PEANO, "is not the number of a release"),
        ("1.4.3", OLD_PEANO, "cannot link a float32 multiply"),
    ],
)
def test_unfit_releases_are_refused_with_the_one_to_install(install, release, peano, reason):
    install(release, peano)
    with pytest.raises(FortliftError, match=f"{reason}.*mlir_aie==1.4.4"):
        choose_runtime(Options(runtime="xrt"))


def test_a_release_in_use_is_never_the_remedy(install):
    install("1.4.4", OLD_PEANO)
    with pytest.raises(FortliftError, match=r"float32 multiply.*llvm-aie==") as refusal:
        find_vendor()
    assert "mlir_aie==" not in str(refusal.value)


@pytest.mark.parametrize(
    ("release", "peano", "known"),
    [("1.4.3", mocks.PEANO, True), ("1.4.3.dev55+g10767b5", mocks.PEANO, False), ("1.10.0", mocks.PEANO, False)],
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


def test_an_installation_that_names_no_release_must_be_told_it(tmp_path):
    wheels = mocks.install_wheels(tmp_path)
    (wheels.site / "mlir_aie-1.4.4.dist-info").rmdir()
    with pytest.raises(FortliftError, match="set FORTLIFT_MLIR_AIE"):
        find_mlir_aie(wheels.variables)
    assert find_mlir_aie({**wheels.variables, "FORTLIFT_MLIR_AIE": "1.4.3"}).release.number == (1, 4, 3)


def test_a_build_in_its_checkout_is_known_by_the_tag_of_its_commit(tmp_path):
    release = "1.4.4"

    def git(*words):
        return execute(tmp_path, "git", "-c", "user.name=a", "-c", "user.email=a@b", *words).succeeded().stdout.strip()

    git("init")
    git("commit", "--allow-empty", "-m", "built")
    wheels = mocks.install_wheels(tmp_path, release, commit=git("rev-parse", "--short", "HEAD"))
    (wheels.site / f"mlir_aie-{release}.dist-info").rmdir()
    git("commit", "--allow-empty", "-m", "checked out since")
    git("tag", "v1.4.3")
    variables = {**os.environ, **wheels.variables}
    with pytest.raises(FortliftError, match="set FORTLIFT_MLIR_AIE"):
        find_mlir_aie(variables)
    git("tag", f"v{release}", "HEAD~")
    assert find_mlir_aie(variables).release.text == release
    with pytest.raises(FortliftError, match=r"but FORTLIFT_MLIR_AIE says 1\.4\.2"):
        find_mlir_aie({**variables, "FORTLIFT_MLIR_AIE": "1.4.2"})


def test_the_variable_cannot_hide_an_old_release(install, monkeypatch):
    wheels = install("1.3.0")
    monkeypatch.setenv("FORTLIFT_MLIR_AIE", "1.4.4")
    with pytest.raises(FortliftError, match=r"is MLIR-AIE 1\.3\.0, but FORTLIFT_MLIR_AIE says 1\.4\.4"):
        find_vendor()
    (wheels.site / "mlir_aie-1.3.0.dist-info").rmdir()
    write(wheels.site, "mlir_aie/python/aie/_version.py", '__version__ = "1.3.0"\n')
    with pytest.raises(FortliftError, match="but FORTLIFT_MLIR_AIE says"):
        find_vendor()
    monkeypatch.setenv("FORTLIFT_MLIR_AIE", "1.3.0")
    with pytest.raises(FortliftError, match="too old"):
        find_vendor()


def test_of_the_clangs_on_the_path_only_peano_is_taken(tmp_path):
    peano = mocks.install_wheels(tmp_path).site / "llvm-aie"
    mocks.script(tmp_path / "usr/bin/clang++", "echo clang version 19")
    assert find_peano(None, {"PATH": f"{tmp_path}/usr/bin:{peano}/bin"}).root == peano
    with pytest.raises(FortliftError, match="cannot find Peano"):
        find_peano(None, {"PATH": f"{tmp_path}/usr/bin"})
    with pytest.raises(FortliftError, match="is not Peano"):
        find_peano(None, {"PEANO_INSTALL_DIR": f"{tmp_path}/usr"})


def test_a_tool_is_started_only_when_it_is_new(install):
    wheels = install()
    find_vendor()
    (wheels.folder / "asked.txt").unlink()
    mocks.script(linker := wheels.site / "llvm-aie/bin/ld.lld", linker.read_text())
    find_vendor()
    assert (wheels.folder / "asked.txt").read_text() == "ld.lld\n"


DAMAGE = {
    "is not executable": lambda file: file.chmod(0o644),
    "lacks": lambda file: file.unlink(),
    "does not start: Exec format error": lambda file: file.write_bytes(b""),
    "does not start: no libxml2": lambda file: mocks.script(file, "echo no libxml2 >&2; exit 127"),
}


@pytest.mark.parametrize(
    ("role", "file", "reason"),
    [
        ("MLIR-AIE", "mlir_aie/bin/aiecc", "is not executable"),
        ("MLIR-AIE", "mlir_aie/bin/aiecc", "does not start: no libxml2"),
        ("MLIR-AIE", "mlir_aie/include/aie_api/aie.hpp", "lacks"),
        ("Peano", "llvm-aie/bin/clang++", "is not executable"),
        ("Peano", "llvm-aie/bin/ld.lld", "lacks"),
        ("Peano", "llvm-aie/bin/llc", "does not start: Exec format error"),
    ],
)
def test_a_tool_that_cannot_work_is_unfit_for_doctor_and_auto(tmp_path, install, capsys, role, file, reason):
    wheels = install("1.4.3")
    find_vendor()  # which must not be remembered
    DAMAGE[reason](wheels.site / file)
    examine(machine(tmp_path))
    text = capsys.readouterr().out
    state, said = rows(text)[role]
    assert state == "unfit" and reason in said and file in said and f"auto uses the simulator: {said}" in text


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
    install("1.4.3")
    chosen = choose_runtime(Options(), root=machine(tmp_path))
    assert (chosen.runtime, chosen.vendor.mlir_aie.release.number) == ("xrt", (1, 4, 3))
    assert capsys.readouterr() == ("", f"fortlift: using the NPU at {tmp_path}/dev/accel/accel0, with MLIR-AIE 1.4.3\n")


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
    roles = (
        "chip",
        "driver",
        "device node",
        "MLIR-AIE",
        "Peano",
        "XRT",
        "XRT's plug-in",
        "xclbinutil",
        "locked memory",
    )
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


@pytest.mark.parametrize(("mib", "state", "runtime"), [(8, "unfit", "sim"), (64, "unfit", "sim"), (1024, "low", "xrt")])
def test_doctor_and_auto_agree_on_locked_memory(tmp_path, install, capsys, limit_locked_memory, mib, state, runtime):
    install()
    limit_locked_memory(mib << 20)
    examine(machine(tmp_path))
    found = rows(capsys.readouterr().out)["locked memory"]
    assert found[0] == state and "memlock unlimited" in found[1]
    assert choose_runtime(Options(), root=tmp_path).runtime == runtime
    assert choose_runtime(Options(runtime="xrt"), root=tmp_path).runtime == "xrt", "building locks nothing"
