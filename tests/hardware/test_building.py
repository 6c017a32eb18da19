"""What AMD's tools are given, and what becomes of their failures. Nothing here is linked."""

import json
import re
import shlex

import pytest

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import NO_FLAGS, parse_command
from fortlift.driver.folder import write_folder
from fortlift.driver.hardware.build import build_xclbins
from fortlift.driver.hardware.choice import choose_runtime, with_installed_spelling
from fortlift.driver.hardware.releases import accept_release
from fortlift.driver.hardware.verify import verify_design
from fortlift.driver.libraries import Support
from fortlift.driver.options import Options
from fortlift.driver.pipeline import translate
from fortlift.driver.sources import load, read
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from tests.hardware import mocks
from tests.support import ROOT, execute, fortlift, write

# Two designs: one of the general kind, and one for the product.
SOURCE = """
    subroutine both(n, a, b, c)
      integer :: n, i, j, k
      real :: a(n, n), b(n, n), c(n, n)
      !$omp target teams distribute parallel do collapse(2)
      do j = 1, n; do i = 1, n
        a(i, j) = 2*a(i, j)
      end do; end do
      !$omp target teams distribute parallel do collapse(2)
      do j = 1, n; do i = 1, n; do k = 1, n
        c(i, j) = c(i, j) + a(i, k)*b(k, j)
      end do; end do; end do
    end subroutine
"""
RELEASES = ["1.1.0", "1.3.4", "1.4.0", "1.4.2", "1.4.4"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    command = parse_command([str(write(tmp_path_factory.mktemp("source"), "both.f90", SOURCE))])
    return read(load(command.inputs[0], command), command)


@pytest.fixture(scope="module")
def translations(source):
    done = {}

    def translation(release=(1, 4, 4)):
        return done.get(release) or done.setdefault(release, translate(source, Options(mlir_aie=release)))

    return translation


@pytest.fixture
def build(tmp_path, translations):
    """With a library of one file, since each costs a process."""

    def build():
        options = choose_runtime(Options(runtime="xrt"))
        translation, library = translations(options.mlir_aie), write(tmp_path, "library/one.cc", "").parent
        translation.write(tmp_path)
        (built := tmp_path / "built").mkdir()
        build_xclbins(translation.unit, tmp_path, built, library, options.vendor)
        return translation.unit

    return build


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_gets_its_own_spelling_of_the_same_design(tmp_path, install, build, translations, release):
    """The mock aiecc rejects any other spelling and options. Its xclbin is all that the simulator reads of a design."""
    wheels = install(release)
    unit = build()
    assert len(unit.designs) == len(wheels.calls("aiecc")) == 2
    for name, file in unit.designs.items():
        images = {}
        for folder, text in (("own", (tmp_path / file).read_bytes()), ("newest", translations().files[file])):
            images[folder] = build_image(read_design(write(tmp_path / folder, file, text)))
        assert images["own"] == images["newest"] and (tmp_path / "built" / f"{name}.xclbin").exists()


@pytest.mark.parametrize(
    ("release", "fault", "complaint"),
    [
        ("1.4.4", "crash", r"Peano failed on both_\w+_kernels.cc: it exited with status 1\n.*\n.*unable to legalize"),
        ("1.4.4", "overflow", r"aiecc of MLIR-AIE 1.4.4 failed on both_\w+_design1.mlir: .* 16 KiB of program memory"),
        ("1.4.4", "idle", r"failed on both_\w+_design1.mlir: it wrote no both_\w+_design1.xclbin"),
        ("1.5.0", "channels", r"both_\w+_design1.mlir: aiecc chose other DMA channels.*mlir_aie==1.4.4"),
        ("1.4.4", "channels", "other DMA channels.* could be wrong; please report this$"),
        ("1.4.4", "stack", r"both_\w+_design1.mlir: .* may need 60512 bytes of stack"),
        ("1.4.2", "no-frames", "Peano recorded no stack sizes, and this aiecc checks none"),
    ],
)
def test_a_failure_names_the_tool_and_the_design(install, build, monkeypatch, release, fault, complaint):
    install(release)
    monkeypatch.setenv("MOCK_FAULT", fault)
    with pytest.raises(FortliftError, match=complaint):
        build()


def test_a_buffer_that_an_old_release_would_misalign_is_refused(tmp_path, install, build):
    install("1.1.0")
    name, file = next(iter(build().designs.items()))
    design, built = tmp_path / file, tmp_path / "built"
    design.write_text(design.read_text().replace("memref<32xi32>", "memref<33xi32>"))
    files = design, built / f"{name}.bin", next(built.glob("*_kernels.o"))
    verify_design(*files, accept_release("1.4.4"))
    with pytest.raises(FortliftError, match="misalign"):
        verify_design(*files, accept_release("1.1.0"))


@pytest.mark.parametrize("strategy", ["auto", "mixed"])
def test_packets_are_rounded_only_for_releases_that_do_not_align_them(tmp_path, strategy):
    command = parse_command([str(ROOT / "examples/heat.f90")])
    source = read(load(command.inputs[0], command), command)

    def remainders(release):
        translation = translate(source, Options(mlir_aie=release, strategy=strategy))
        texts = (translation.files[file] for file in translation.unit.designs.values())
        designs = [read_design(write(tmp_path, "design.mlir", text)) for text in texts]
        return {each.type.bytes % 32 for one in designs for each in (*one.fifos.values(), *one.buffers.values())}

    assert remainders((1, 3, 2)) == {0} != remainders((1, 3, 4))


@pytest.mark.parametrize(
    ("written", "used", "complaint"),
    [
        ((1, 3, 4), ["1.3.0"], "1.3.0 has given wrong results"),
        ((1, 3, 4), ["1.3.2"], "written for MLIR-AIE 1.3.4"),
        ((1, 4, 4), ["1.4.2"], "written for MLIR-AIE 1.4.4"),
        ((1, 4, 4), ["1.4.4", "21.0.0.2026080301"], "cannot link a float32 multiply"),
        ((1, 4, 4), ["1.4.3"], None),
    ],
)
def test_the_makefile_checks_the_tools_that_it_is_given(tmp_path, translations, written, used, complaint):
    translation, folder = translations(written), tmp_path / "out"
    write_folder(folder, translation.files, [translation.unit], Options(mlir_aie=written), NO_FLAGS)
    wheels = mocks.install_wheels(tmp_path / "other tools", *used)
    target = f"{translation.unit.kernels}.aie.o"
    made = execute(folder, "make", target, f"MLIR_AIE_INSTALL_DIR={wheels.site / 'mlir_aie'}")
    assert (made.status == 0) == (folder / target).exists() == (not complaint), made.stderr
    assert (complaint or "") in made.stderr


def test_the_makefile_runs_the_commands_that_fortlift_runs(tmp_path, install, translations):
    wheels, translation = install("1.4.0"), translations((1, 4, 0))
    unit, folder = translation.unit, tmp_path / "out"
    options = choose_runtime(Options(runtime="xrt"))
    write_folder(folder, translation.files, [unit], options, NO_FLAGS)
    (built := tmp_path / "built").mkdir()
    build_xclbins(unit, folder, built, Support(folder / "support").kernel_library, options.vendor)

    def commands():
        """Those since the last time, without the folders of their files."""
        calls = [words for tool in ("clang++", "ld", "aiecc") for words in wheels.calls(tool)]
        for log in wheels.folder.glob("*.log"):
            log.unlink()
        return sorted([re.sub(r"[^=]*/|\.aie(?=\.o)", "", word) for word in words] for words in calls)

    own = commands()
    execute(folder, "make", f"{unit.host[0]}.host.o").succeeded()
    assert commands() == own and len(own) > 5
    for name in unit.designs:
        assert (built / f"{name}.xclbin").read_bytes() in (folder / f"{unit.host[0]}.host.o").read_bytes()
    link = shlex.split(execute(folder, "make", "--dry-run").succeeded().stdout.splitlines()[-1])
    assert {f"-L{tmp_path}/xrt/lib", "-lxrt_coreutil", f"{unit.host[0]}.host.o"} <= set(link)

    (folder / f"{name}.xclbin").unlink()
    refused = execute(folder, "make", f"{name}.xclbin", env={"MOCK_FAULT": "channels"})
    assert refused.status and "other DMA channels" in refused.stderr and not (folder / f"{name}.xclbin").exists()


def test_compile_writes_the_installed_releases_spelling(tmp_path, install):
    install("1.3.4")
    write(tmp_path, "both.f90", SOURCE)
    assert fortlift(tmp_path, "compile", "both.f90", "-o", "out").succeeded().stderr == ""
    (unit,) = json.loads((tmp_path / "out/fortlift.json").read_text())["units"]
    assert all("subview.access" in (tmp_path / "out" / file).read_text() for file in unit["designs"].values())
    assert "--aie-generate-xclbin" in (tmp_path / "out/Makefile").read_text()


def test_compile_does_not_follow_a_broken_release(install, capsys):
    install("1.3.0")
    assert with_installed_spelling(Options()).mlir_aie == (1, 4, 4)
    assert "spelt for MLIR-AIE 1.4.4: MLIR-AIE 1.3.0 has given wrong results" in capsys.readouterr().err
    with pytest.raises(FortliftError, match="wrong results"):
        with_installed_spelling(Options(runtime="xrt"))
