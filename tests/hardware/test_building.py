"""What AMD's tools are given, and what becomes of their failures. Nothing here is linked."""

import re
import shlex

import pytest

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import NO_FLAGS, parse_command
from fortlift.driver.folder import write_folder
from fortlift.driver.hardware.build import build_xclbins
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.libraries import Support
from fortlift.driver.options import Options
from fortlift.driver.pipeline import link_sources, translate
from fortlift.driver.sources import load, read
from fortlift.headers import write_chip_headers
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from tests.hardware import mocks
from tests.support import execute, write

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


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    command = parse_command([str(write(tmp_path_factory.mktemp("source"), "both.f90", SOURCE))])
    return read(load(command.inputs[0], command), command)


@pytest.fixture(scope="module")
def generated(source):
    """The files of the source, of its kernels and designs, and of its host code."""
    translation = translate(source, Options())
    return [translation.generated, *link_sources([translation]).generated]


@pytest.fixture
def build(tmp_path, generated):
    """With a library of one file, since each costs a process."""

    def build():
        options = choose_runtime(Options(runtime="xrt"))
        support = Support(tmp_path / "support", vendor=options.vendor)
        write(support.kernel_library, "one.cc", "")
        write_chip_headers(support.chip, support.chip_headers)
        generated[1].write(tmp_path)
        (built := tmp_path / "built").mkdir()
        build_xclbins(generated[1].unit, tmp_path, built, support)
        return generated[1].unit

    return build


@pytest.mark.parametrize("release", ["1.4.3", "1.4.4"])
def test_each_design_goes_through_aiecc(tmp_path, install, build, release):
    """The mock aiecc rejects any other spelling and options. Its xclbin is all that the simulator reads of a design."""
    wheels = install(release)
    unit = build()
    assert len(unit.designs) == len(wheels.calls("aiecc")) == 2
    for name, file in unit.designs.items():
        design = write(tmp_path / name, "design.mlir", (tmp_path / file).read_bytes())  # as the mock names it
        assert (tmp_path / "built" / f"{name}.xclbin").read_bytes() == build_image(read_design(design))


@pytest.mark.parametrize(
    ("release", "fault", "complaint"),
    [
        ("1.4.4", "crash", r"Peano failed on both_\w+_kernels.cc: it exited with status 1\n.*\n.*unable to legalize"),
        ("1.4.4", "overflow", r"aiecc of MLIR-AIE 1.4.4 failed on both_\w+_design1.mlir: .* 16 KiB of program memory"),
        ("1.4.4", "idle", r"failed on both_\w+_design1.mlir: it wrote no both_\w+_design1.xclbin"),
        ("1.5.0", "channels", r"both_\w+_design1.mlir: aiecc chose other DMA channels.*mlir_aie==1.4.4"),
        ("1.4.4", "channels", "other DMA channels.* could be wrong; please report this$"),
        ("1.4.4", "stack", r"both_\w+_design1.mlir: .* may need 60512 bytes of stack"),
    ],
)
def test_a_failure_names_the_tool_and_the_design(install, build, monkeypatch, release, fault, complaint):
    install(release)
    monkeypatch.setenv("MOCK_FAULT", fault)
    with pytest.raises(FortliftError, match=complaint):
        build()


@pytest.mark.parametrize(
    ("used", "complaint"),
    [
        (["1.4.2"], "MLIR-AIE 1.4.2 is too old"),
        (["1.4.4", "21.0.0.2026080301"], "cannot link a float32 multiply"),
        (["1.4.3"], None),
    ],
)
def test_the_makefile_checks_the_tools_that_it_is_given(tmp_path, generated, used, complaint):
    folder = tmp_path / "out"
    write_folder(folder, generated, Options(), NO_FLAGS)
    wheels = mocks.install_wheels(tmp_path / "other tools", *used)
    target = f"{generated[1].unit.kernels}.aie.o"
    made = execute(folder, "make", target, f"MLIR_AIE_INSTALL_DIR={wheels.site / 'mlir_aie'}")
    assert (made.status == 0) == (folder / target).exists() == (not complaint), made.stderr
    assert (complaint or "") in made.stderr


def test_the_makefile_runs_the_commands_that_fortlift_runs(tmp_path, install, generated):
    wheels = install()
    unit, folder = generated[1].unit, tmp_path / "out"
    (host,) = generated[2].unit.host
    options = choose_runtime(Options(runtime="xrt"))
    write_folder(folder, generated, options, NO_FLAGS)
    (built := tmp_path / "built").mkdir()
    build_xclbins(unit, folder, built, Support(folder / "support", vendor=options.vendor))

    def commands():
        """Those since the last time, without the folders of their files."""
        calls = [words for tool in ("clang++", "ld", "aiecc") for words in wheels.calls(tool)]
        for log in wheels.folder.glob("*.log"):
            log.unlink()
        return sorted([re.sub(r"[^=]*/|\.aie(?=\.o)", "", word) for word in words] for words in calls)

    own = commands()
    execute(folder, "make", f"{host}.host.o").succeeded()
    assert commands() == own and len(own) > 5
    for name in unit.designs:
        assert (built / f"{name}.xclbin").read_bytes() in (folder / f"{host}.host.o").read_bytes()
    link = shlex.split(execute(folder, "make", "--dry-run").succeeded().stdout.splitlines()[-1])
    assert {f"-L{tmp_path}/xrt/lib", "-lxrt_coreutil", f"{host}.host.o"} <= set(link)

    (folder / f"{name}.xclbin").unlink()
    refused = execute(folder, "make", f"{name}.xclbin", env={"MOCK_FAULT": "channels"})
    assert refused.status and "other DMA channels" in refused.stderr and not (folder / f"{name}.xclbin").exists()
