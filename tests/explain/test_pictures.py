"""The geometry of the pictures."""

import itertools
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from fortlift.diagnostics import Position
from fortlift.explain.explanation import Pace, Phase
from fortlift.explain.pictures.graph import graph_picture
from fortlift.explain.pictures.timeline import intervals
from fortlift.ops import Op, Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Graph, Store, walk

SVG = "{http://www.w3.org/2000/svg}"


def pace(overlaps, *cycles):
    phases = tuple(Phase(str(each), "compute", each) for each in cycles)
    return Pace({}, False, 1, "", 4, phases, overlaps, 1, 1, 1, 1, 1)


def test_with_one_buffer_the_phases_take_turns():
    assert [times[1] for times in intervals(pace(False, 1, 10, 2))] == [(13, 14), (14, 24), (24, 26)]


def test_with_two_buffers_loads_run_only_one_tile_ahead():
    loads, computes, _ = intervals(pace(True, 1, 10, 2))
    assert computes == [(1, 11), (11, 21), (21, 31), (31, 41)]
    assert loads == [(0, 1), (1, 2), (11, 12), (21, 22)]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=40))
def test_every_operation_is_drawn_once_and_no_boxes_overlap(operands):
    build = Builder()
    values = [build.read(Access(Array("x" * length, Type.F32, 0))) for length in (1, 5, 20, 25)]
    for left, right in operands:
        values.append(build.apply(Op.ADD, values[left % len(values)], values[right % len(values)]))
    result = Access(Array("y", Type.F32, 0))
    graph = Graph((), (), (), tuple(Store(result, value, build.true, (), Position("f", 1)) for value in values[-3:]))

    picture = ElementTree.fromstring(graph_picture(graph, {}))
    assert len(picture.findall(f"{SVG}g[@class='op']")) == sum(bool(node.args) for node in walk(graph.roots))
    boxes = [[float(box.get(key)) for key in ("x", "y", "width", "height")] for box in picture.findall(f"*/{SVG}rect")]
    for (x, y, width, height), (other_x, other_y, other_width, other_height) in itertools.combinations(boxes, 2):
        apart = (x + width <= other_x, other_x + other_width <= x, y + height <= other_y, other_y + other_height <= y)
        assert any(apart)
    assert all(0 <= x <= float(picture.get("width")) - width for x, _, width, _ in boxes)
