"""The geometry of the pictures."""

import itertools
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fortlift.diagnostics import Position
from fortlift.explain.explanation import ChainAccount, Pace, Phase
from fortlift.explain.overview import repetitions
from fortlift.explain.pictures.graph import graph_picture
from fortlift.explain.pictures.roofline import roofline_picture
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


def sums(operands):
    build = Builder()
    values = [build.read(Access(Array("x" * length, Type.F32, 0))) for length in (1, 5, 20, 25)]
    for left, right in operands:
        values.append(build.apply(Op.ADD, values[left % len(values)], values[right % len(values)]))
    result = Access(Array("y", Type.F32, 0))
    return Graph((), (), (), tuple(Store(result, value, build.true, (), Position("f", 1)) for value in values[-3:]))


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(-1, 99), st.integers(-1, 99)), min_size=1, max_size=40))
@example([(-1, number // 2) for number in range(410)])
def test_every_operation_is_drawn_once_and_no_boxes_overlap(operands):
    graph = sums(operands)
    picture = ElementTree.fromstring(graph_picture(graph, {}))
    assert len(picture.findall(f"{SVG}g[@class='op']")) == sum(bool(node.args) for node in walk(graph.roots))
    boxes = [[float(box.get(key)) for key in ("x", "y", "width", "height")] for box in picture.findall(f"*/{SVG}rect")]
    for (x, y, width, height), (other_x, other_y, other_width, other_height) in itertools.combinations(boxes, 2):
        apart = (x + width <= other_x, other_x + other_width <= x, y + height <= other_y, other_y + other_height <= y)
        assert any(apart)
    assert all(0 <= x <= float(picture.get("width")) - width for x, _, width, _ in boxes)


def test_a_value_that_is_used_far_away_is_named_there_and_a_deep_graph_stays_narrow():
    graph = sums([(-1, number // 2) for number in range(2000)])
    picture = ElementTree.fromstring(graph_picture(graph, {}))
    labels = [text.text for text in picture.iter(f"{SVG}text")]
    mentioned = {label for label in labels if re.fullmatch(r"\[\d+]", label)}
    assert len(mentioned) > 900
    assert mentioned == {label.split()[0] for label in labels if label.endswith("] add")}
    assert float(picture.get("width")) < 1000


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([1, 1.05, 30, 1e4]), st.sampled_from([1, 1.1, 1e3])), min_size=2, max_size=5))
def test_the_roofline_names_each_plan_and_none_hides_another(plans):
    own, *others = (replace(pace(True), operations=100, cycles=100 * slow, bytes=data) for slow, data in plans)
    picture = ElementTree.fromstring(roofline_picture(own, "As built", [("Split the operations", p) for p in others]))
    points = picture.findall(f"{SVG}g[@class='point']")
    labels = [point.find(f"{SVG}text") for point in points]
    assert [each.text.split(":")[0] for each in labels] == ["As built", *["Split the operations"] * len(others)]
    assert all(0 <= float(each.get("x")) <= float(picture.get("width")) - 8.4 * len(each.text) for each in labels)
    assert all(abs(float(a.get("y")) - float(b.get("y"))) >= 16 for a, b in itertools.combinations(labels, 2))
    circles = [[float(point.find(f"{SVG}circle").get(key)) for key in ("cx", "cy", "r")] for point in points]
    for (*centre, radius), (*other, other_radius) in itertools.combinations(circles, 2):
        assert math.dist(centre, other) > 4.5 or abs(radius - other_radius) >= 3


@pytest.mark.parametrize(
    ("lines", "steps", "expected"),
    [("12", 11, [("12", 11)]), ("2121213", 1, [("21", 3), ("3", 1)]), ("3112", 1, [("3", 1), ("1", 2), ("2", 1)])],
)
def test_a_chain_shows_loops_that_repeat_only_once(lines, steps, expected):
    chain = ChainAccount(tuple(Position("f", int(line)) for line in lines), steps, 1, None, None, "", (), (), ())
    assert [("".join(str(each.line) for each in loops), times) for loops, times in repetitions(chain)] == expected
