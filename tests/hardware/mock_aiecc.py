"""Stands in for aiecc:  mock_aiecc.py ARGS...

It rejects options and spellings that are not MLIR-AIE 1.4.4's. The "xclbin" is the simulator's image of the
design, and the kernels go into a plug-in that the mock XRT loads. $MOCK_FAULT makes it misbehave.
"""

import hashlib
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from fortlift.simulator.aie.build import build_designs
from fortlift.simulator.aie.configuration import build_configuration
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words
from tests.hardware.mock_clang import FAULT, require


def aiecc(words):
    *flags, file = words
    values = dict(flag.split("=", 1) for flag in flags if "=" in flag)
    switches = {"--get-xclbin", "--get-npu-insts"}
    named = {"--xclbin-name", "--npu-insts-name", "--peano", "--tmpdir"}
    if "--get-txn" in flags:
        switches, named = {*switches, "--get-txn"}, {*named, "--txn-name"}
    require({flag for flag in flags if "=" not in flag} == switches, f"unknown or missing options in {flags}")
    require(values.keys() == named, f"bad options {values}")
    require(Path(values["--peano"], "bin/clang++").exists() and shutil.which("xclbinutil"), "a tool is missing")

    text = Path(file).read_text()
    require("subview" not in text, "wrong form of acquire")
    require(not re.search(r"rtp_write[^%]*$", text, re.MULTILINE), "wrong form of rtp_write")
    require("aie.runtime_sequence" in text, "wrong name of the sequence")
    require(re.search(r"func.func.*link_with", text), "link_with is in the wrong place")
    (kernels,) = map(Path, set(re.findall(r'link_with = "(.*?)"', text)))
    require(kernels.exists(), f"cannot open {kernels}")
    require(FAULT != "overflow", "section '.text' will not fit in region 'program': overflowed by 912 bytes")
    if FAULT == "idle":
        return

    if FAULT == "channels":
        text = re.sub(r"(%shim0,.*prod_dma_channel = )(\d)", lambda match: f"{match[1]}{1 - int(match[2])}", text)
    design = Path(values["--tmpdir"], "design.mlir")
    design.parent.mkdir(exist_ok=True)
    design.write_text(text)
    stream = instruction_words(design)
    Path(values["--npu-insts-name"]).write_bytes(struct.pack(f"<{len(stream)}I", *stream))
    Path(values["--xclbin-name"]).write_bytes(build_image(read_design(design)))
    if "--get-txn" in flags:  # the mock of aie-translate only copies it
        Path(values["--txn-name"]).write_bytes(build_configuration(read_design(design)))
    if plugins := os.environ.get("MOCK_KERNELS"):
        build_plugin(design, kernels, Path(plugins))


def build_plugin(design, kernels, plugins):
    pieces = re.findall(r"<<([^\n]*)\n(.*?)>>>>", kernels.read_bytes().decode("latin-1"), re.DOTALL)
    (folders, source), *others = pieces
    library, chip = map(Path, folders.split("\t"))
    require(len(others) == len(list(library.glob("*.cc"))), "undefined symbols of the kernels' library")
    called = sorted(read_design(design).kernels)
    plugin = plugins / f"{hashlib.sha256(repr((source, called)).encode()).hexdigest()}.so"
    if not plugin.exists():
        own, built = design.with_name("kernels.cc"), design.with_name("kernels.o")
        own.write_text(source, "latin-1")
        build_designs({"mock": design}, [own], built, [library, chip], Path(os.environ["MOCK_MATHS"]))
        subprocess.run(["g++", "-shared", built, "-o", plugin], check=True)


if __name__ == "__main__":
    aiecc(sys.argv[1:])
