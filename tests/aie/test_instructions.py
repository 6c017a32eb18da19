"""The host's instruction encoder against the words that MLIR-AIE's own tools gave for the same transfers."""

import re

import pytest

from fortlift.driver.libraries import Support
from tests import support

DESIGNS = support.ROOT / "tests/simulator/designs"


def build_and_run(folder, body):
    program = f"""
        #include <cstdio>
        #include "instructions.cc"
        #include "transfer.cc"
        using namespace fortlift::aie;
        int main() {{ {body} }}
    """
    support.write(folder, "main.cc", program)
    support.execute(folder, "g++", *Support().cxx_flags, "main.cc", "-o", "main").succeeded()
    return support.execute(folder, "./main").succeeded().stdout


def calls(text):
    """A design's runtime sequence, as calls of the encoder."""
    channels = {}
    for name, ends, first, second in re.findall(r"objectfifo @(\w+)\((.*?)\) \{\D*(\d) : i32\D*i32: (\d)", text):
        if shim := re.search(r"%shim(\d)", ends):
            inward = ends.startswith("%shim")
            channels[name] = f"Channel({shim[1]}, {first if inward else second}, {int(inward)})"
    for line in text.splitlines():
        if found := re.search(r"memcpy_nd\(%host\[(.*?)\]\[(.*?)\]\[(.*?)\]\) \{id = (\d+).*@(\w+)", line):
            offsets, sizes, strides = (part.split(", ")[::-1] for part in found.groups()[:3])
            dimensions = ", ".join(f"{{{size}, {stride}}}" for size, stride in zip(sizes, strides, strict=True))
            task = f"Task{{0, {offsets[0]}, {{{{{dimensions}}}}}, 0, 0}}"
            yield f"out.start({channels[found[5]]}, {task}, {found[4]}, {int('issue_token' in line)});"
        elif found := re.search(r"dma_wait \{symbol = @(\w+)", line):
            yield f"out.wait({channels[found[1]]});"


@pytest.mark.parametrize("name", ["array16", "pipeline"])
def test_the_encoder_gives_the_tools_words(tmp_path, name):
    body = " ".join(calls((DESIGNS / f"{name}.mlir").read_text()))
    words = build_and_run(tmp_path, f'Instructions out(4); {body} for (auto w : out.words()) std::printf("%08X ", w);')
    assert words.split() == (DESIGNS / f"{name}.words").read_text().split()


def test_merged_tasks_move_the_same_words_within_the_limits(tmp_path):
    body = """
        using fortlift::Index;
        unsigned long seed = 1, tasks = 0, transfers = 0;
        const auto pick = [&](std::initializer_list<Index> from) {
          seed = seed * 6364136223846793005 + 1;
          return from.begin()[(seed >> 33) % from.size()];
        };
        const auto walk = [](auto& self, std::vector<Index>& to, Index at, auto* d, int rank) -> void {
          if (rank == 0) return to.push_back(at);
          for (Index k = 0; k < d[rank - 1].size; ++k) self(self, to, at + k * d[rank - 1].stride, d, rank - 1);
        };
        for (int trial = 0; trial < 150; ++trial) {
          Channel channel(0, 0, true);
          Transfer box = Transfer::linear(1, 0, pick({1, 2}));
          box = box.repeated(pick({1, 16, 1031, 2048}), pick({2, 2, 3, 70000}));
          box = box.repeated(pick({1, 1, 3}), pick({5000, 1 << 21}));
          const Index count = pick({1, 2, 67, 130}), step = pick({0, 7, 4096, 1 << 21});
          const Index rows = pick({1, 3}), pitch = pick({9, 999999});
          std::vector<Index> wanted, got;
          for (Index k = 0; k < count * rows && wanted.size() < 100000; ++k, ++transfers) {
            box.offset = k % count * step + k / count * pitch;
            channel.add(box, k);
            walk(walk, wanted, box.offset, box.dimensions.data(), box.rank);
          }
          for (const Task& task : channel.tasks()) {
            const auto& d = task.dimensions;
            const bool linear = d[0].stride == 1 && d[1].size == 1 && d[2].size == 1;
            if ((d[0].size > 1023 && !linear) || d[1].size > 1023 || d[3].size > 64) return 2;
            for (int k = 0; k < 4; ++k) if (d[k].size > 1 && (d[k].stride > 1 << 20 || d[k].stride < (k < 3))) return 3;
            walk(walk, got, task.offset, d.data(), 4);
            ++tasks;
          }
          if (got != wanted) return 4;
        }
        std::printf("%lu %lu", tasks, transfers);
    """
    tasks, transfers = map(int, build_and_run(tmp_path, body).split())
    assert 0 < tasks < transfers
