"""The command lines of AMD's tools. fortlift runs these, and writes the same into the Makefile of `compile -o`."""

from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.hardware.vendor import Vendor, Xrt
from fortlift.driver.libraries import Support

File = str | Path


def compile_kernels(vendor: Vendor, support: Support, source: File, output: File) -> list[str]:
    return [
        str(vendor.peano.clang),
        *(f"--target={support.chip.architecture}-none-unknown-elf", "-std=c++20", "-O2", "-DNDEBUG"),
        "-D__AIE_API_AIE_ADF_HPP__",  # keeps out adf.h, which only Vitis has
        f"-I{vendor.mlir_aie.root / 'include'}",
        *(f"-I{folder}" for folder in support.kernel_includes),
        *("-Wno-parentheses", "-Wno-attributes", "-Wno-macro-redefined", "-Wno-empty-body"),
        *("-fno-strict-aliasing", "-ffp-contract=off"),  # as in the simulator; kernels cast their i32 buffers
        *("-ffunction-sections", "-fdata-sections"),  # so that a core gets only what it calls
        "-fstack-size-section",
        *("-c", str(source), "-o", str(output)),
    ]


def merge_kernels(vendor: Vendor, objects: Sequence[File], output: File) -> list[str]:
    """A design names one object for each function, so the library goes into that."""
    return [str(vendor.peano.linker), "-r", *map(str, objects), "-o", str(output)]


def compile_design(vendor: Vendor, design: File, name: str, is_configured: bool) -> list[str]:
    """Writes NAME.xclbin and NAME.bin, and perhaps NAME.txn. The kernels' object must lie in the working directory."""
    return [
        str(vendor.mlir_aie.aiecc),
        *("--get-xclbin", "--get-npu-insts"),
        *(f"--xclbin-name={name}.xclbin", f"--npu-insts-name={name}.bin"),
        *(("--get-txn", f"--txn-name={name}.txn") if is_configured else ()),
        *(f"--peano={vendor.peano.root}", f"--tmpdir={name}.prj", str(design)),
    ]


def encode_configuration(vendor: Vendor, name: str) -> list[str]:
    """Writes NAME.cfg from NAME.txn, which is MLIR, as MLIR-AIE's test add_one_two_txn does."""
    options = ("-aie-npu-to-binary", "-aie-sequence-name=configure")
    return [str(vendor.mlir_aie.translator), *options, f"{name}.txn", "-o", f"{name}.cfg"]


def link_xrt(xrt: Xrt) -> list[str]:
    # The host runtime is the same for both runtimes. Its report looks only at whether this symbol exists.
    mark = "-Wl,--defsym=fortlift_linked_with_xrt=1"
    return [mark, f"-L{xrt.lib}", "-Xlinker", f"-rpath={xrt.lib}", "-lxrt_coreutil", "-luuid"]
