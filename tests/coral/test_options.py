"""`--tile`, `FORTLIFT_TRACE` and `compare` on Coral."""

import json
import re
from itertools import pairwise

import pytest

from fortlift.backend_coral.standalone import NeedsHost
from tests.coral.models import check, with_dtcm
from tests.support import EXAMPLES, fortlift

PRODUCT = """
func.func @main(%x: tensor<20x70xf32>, %w: tensor<70x45xf32>) -> tensor<20x45xf32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<20x70xf32>, tensor<70x45xf32>) -> tensor<20x45xf32>
  return %0 : tensor<20x45xf32>
}
"""


def test_a_tile_is_taken_from_the_inside_out_in_whole_vectors():
    program, _ = check(PRODUCT, with_dtcm(12288), tile=(9, 1))
    (plan,) = (step.plan for step in program.steps)
    inner, lanes, _ = (plan.tiling.tile[axis] for axis in reversed(plan.lanes.loops(plan.kernel.graph)))
    assert (inner, lanes) == (9, plan.lanes.width)
    with pytest.raises(NeedsHost, match="choose a smaller --tile"):
        check(PRODUCT, with_dtcm(12288), tile=(70, 45, 20))


def test_the_trace_fills_the_cycles_of_the_report(tmp_path):
    words = "--target=coral", "--dma", "--tile=1024", "-fopt-info-omp=remarks"
    done = fortlift(tmp_path, "run", EXAMPLES / "saxpy.f90", *words, env={"FORTLIFT_TRACE": "trace.json"}).succeeded()
    assert "saxpy.f90:17: optimized: runs on Coral" in (tmp_path / "remarks").read_text()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    tracks = {name: [e for e in events if e["ph"] == "X" and e["tid"] == tid] for tid, name in names.items()}
    for name in ("launches", "core"):
        assert round(1000 * sum(event["dur"] for event in tracks[name])) == done.loops[0]["cycles"]
    assert {"main", "stream_tile", "fl_dma_wait"} < {event["name"] for event in tracks["core"]}
    copies = tracks["DMA engine"]
    assert sum(event["name"] == "copy to external SRAM" for event in copies) == 262144 // 1024
    assert all(first["ts"] + first["dur"] <= second["ts"] + 1e-6 for first, second in pairwise(copies))


def test_compare_takes_a_program_in_c(tmp_path):
    (tmp_path / "mine").mkdir()
    text = (EXAMPLES / "saxpy_coral" / "saxpy.c").read_text()
    (tmp_path / "mine" / "saxpy.c").write_text(text.replace("2.5f", "2.51f"))
    done = fortlift(tmp_path, "compare", "--target=coral", EXAMPLES / "saxpy.f90", "--against", "mine")
    assert done.status == 1
    assert re.search(r"y against y: DIFFERS, .* absolute 1\.00e-02", done.stdout)
    assert re.search(r"bytes in +2,097,152 +2,097,152", done.stdout)
