"""What is refused before anything runs, and the instruction words of a design's own sequence."""

import random
import re

import pytest

from fortlift.diagnostics import FortliftError
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words
from tests.simulator.helpers import DESIGNS, edited


@pytest.mark.parametrize("name", ["single", "array16", "pipeline"])
def test_the_words_are_those_of_the_vendors_tools(name):
    expected = [int(word, 16) for word in (DESIGNS / f"{name}.words").read_text().split()]
    assert instruction_words(DESIGNS / f"{name}.mlir") == expected


def adding(*lines):
    return [("func.func", "\n".join([*lines, "func.func"]))]


def fifo(name, producer, consumer, depths="[2, 2]"):
    return f"aie.objectfifo @{name}(%{producer}, {{%{consumer}}}, {depths}) : !aie.objectfifo<memref<16xi32>>"


ABOVE = [f"%pe0_{row} = aie.tile(0, {row})" for row in (3, 4, 5)]
LINEAR = "[1, 1, 1, 4096][0, 0, 0, 1]"
TRANSPOSE = "[<size = 4, stride = 1>, <size = 4, stride = 4>]"
REFUSED = {
    "overfull core": ("single", [("memref<4xi32>", "memref<13000xi32>")], r"\(0, 2\): memory is overfull"),
    "overfull by its stack": ("window", [("aie.end\n    }", "aie.end } {stack_size = 65280}")], r"\(4, 3\): memory is"),
    "overfull memory tile": ("window", [("memref<16xi32>", "memref<65552xi32>")], r"\(4, 1\): memory is overfull"),
    "pinned in the stack": ("single", [("address = 2048", "address = 1024")], r"\(0, 2\): .* overlaps the stack"),
    "pinned past the end": ("single", [("address = 2048", "address = 65532")], r"\(0, 2\): memory is overfull"),
    "odd stack": ("single", [("stack_size = 2048", "stack_size = 2040")], r"\(0, 2\): a stack of 2040"),
    "third input": ("single", adding(*ABOVE, fifo("w", "pe0_4", "pe0_2")), r"\(0, 2\): too many channels: @w"),
    "no such channel": ("single", [("array<i32: 1>", "array<i32: 2>")], r"\(0, 2\): too many channels"),
    "pinned twice": ("single", [("array<i32: 1>", "array<i32: 0>")], r"\(0, 2\): input channel 0 is pinned twice"),
    "core descriptors": ("single", [("[2, 2]", "[2, 13]")], r"\(0, 2\): too many descriptors"),
    "memory tile descriptors": ("array16", [("[2, 2]", "[2, 5]")], r"\(0, 1\): too many descriptors"),
    "locks": (
        "single",
        adding(*ABOVE, *(fifo(f"w{i}", "pe0_2", "pe0_3") for i in range(6))),
        r"\(0, 2\): too many locks",
    ),
    "five streams down": (
        "single",
        adding(
            *ABOVE,
            "%mem = aie.tile(0, 1)",
            *(fifo(f"down{i}", f"pe0_{3 + i // 2}", "mem") for i in range(4)),
            fifo("all", "mem", "shim0").replace("16x", "64x"),
            "aie.objectfifo.link [@down0, @down1, @down2, @down3] -> [@all] ([0, 16, 32, 48] [])",
        ),
        r"\(0, 1\): too many streams",
    ),
    "tile twice": ("single", adding("%again = aie.tile(0, 2)"), r"\(0, 2\) is declared twice"),
    "off the device": ("single", adding("%far = aie.tile(1, 2)"), r"npu1_1col has no tile \(1, 2\)"),
    "fifth shim": ("window", [("aie.tile(3, 0)", "aie.tile(4, 0)")], r"npu1_5col has no tile \(4, 0\)"),
    "no such device": ("single", [("npu1_1col", "npu1_4col")], r"npu1_4col is not one of"),
    "no link": ("window", [("aie.objectfifo.link [@rows] -> [@x] ([] [])", "")], r"\(4, 1\): @rows .* no link"),
    "two links": ("window", adding("aie.objectfifo.link [@rows] -> [@x] ([] [])"), r"\(4, 1\): .* in two links"),
    "link apart": ("window", [("[@rows] -> [@x]", "[@rows] -> [@z]")], r"\(4, 3\): .* do not all meet"),
    "too few offsets": ("array16", [("[0, 256, 512, 768]", "[0, 256]")], r"4 parts need 4 offsets"),
    "uneven offsets": ("array16", [("[0, 256, 512, 768]", "[0, 250, 512, 768]")], r"\(0, 1\): the offsets give"),
    "re-layout too far": ("window", [("stride = 4", "stride = 5")], r"\(4, 1\): .* out of the bounds"),
    "re-layout at a shim": ("window", [("(%shim,", f"(%shim dimensionsToStream {TRANSPOSE},")], r"\(3, 0\): a shim"),
    "wrong end": ("single", [("@x(Consume", "@x(Produce")], r"\(0, 2\) does not produce @x"),
    "deeper than the FIFO": ("single", [("@x(Consume, 1)", "@x(Consume, 3)")], r"\(0, 2\) cannot hold 3"),
    "wrong type": ("single", [("(Consume, 1) : memref<512", "(Consume, 1) : memref<256")], r"\(0, 2\): the objects"),
    "distant buffer": (
        "single",
        [("%params = aie.buffer(%pe0_2)", "%far = aie.tile(0, 4) %params = aie.buffer(%far)")],
        r"\(0, 2\) cannot address @params",
    ),
    "unknown attribute": ("single", [("prod_dma_channel", "repeat_count")], r"does not model .* repeat_count"),
    "descriptor 16": ("single", [("id = 2", "id = 16")], r"\(0, 0\): too many descriptors"),
    "65 iterations": ("single", [(LINEAR, "[65, 1, 1, 4][8, 0, 0, 1]")], r"\(0, 0\): .* outermost at most 64"),
    "long rows": ("single", [(LINEAR, "[1, 1, 2, 1024][0, 0, 2048, 1]")], r"\(0, 0\): .* at most 1023"),
    "inner stride 0": ("single", [(LINEAR, "[1, 1, 8, 512][0, 0, 0, 1]")], r"\(0, 0\): strides must be"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_design_that_does_not_fit_is_refused_at_its_line(tmp_path, case):
    name, edits, complaint = REFUSED[case]
    path = edited(tmp_path, name, *edits)
    with pytest.raises(FortliftError, match=rf"{name}\.mlir:\d+: .*{complaint}"):
        build_image(read_design(path))
        instruction_words(path)


@pytest.mark.parametrize("name", ["single", "window"])
def test_damaged_text_gives_an_error_and_no_traceback(tmp_path, name):
    words = re.findall(r"\s+|[\w%@.]+|\S", (DESIGNS / f"{name}.mlir").read_text())
    generator, path, refused = random.Random(name), tmp_path / "damaged.mlir", 0
    for _ in range(300):
        damaged = list(words)
        damaged[generator.randrange(len(words))] = generator.choice(["", "-1", "0", "9" * 15, generator.choice(words)])
        path.write_text("".join(damaged))
        try:
            build_image(read_design(path))
            instruction_words(path)
        except FortliftError:
            refused += 1
    assert refused > 50
