"""A tensor graph, from its reads to its stores: downward, or to the right if that is narrower."""

import itertools
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from fortlift.diagnostics import statements_behind
from fortlift.explain.listing import shortened
from fortlift.explain.pictures import svg
from fortlift.explain.pictures.layers import Box, by_layer, in_layers, spread
from fortlift.explain.pictures.svg import Point
from fortlift.explain.words import counted
from fortlift.ops import READS, Op
from fortlift.tensor.graph import ArrayBound, Cell, Graph, Node, Store, walk
from fortlift.tensor.text import access_text, constant_text

HEIGHT, MARGIN = 26, 6
BETWEEN_ROWS, BETWEEN_COLUMNS = 18, 28
NARROW = 560
LONGEST_LABEL = 28
_COMBINERS = {Op.ADD: "+=", Op.MUL: "*="}


def graph_picture(graph: Graph, names: Mapping[Node, str]) -> Markup:
    description = f"The tensor graph, of {counted(len(walk(graph.roots)), 'value')}"
    boxes = in_layers(_boxes(graph, names))
    downward, sideways = _downward(boxes), _sideways(boxes)
    is_sideways = _extent(downward)[0] > max(NARROW, _extent(sideways)[0])
    centres = sideways if is_sideways else downward
    steps = "".join(_edge(box, port, centres, is_sideways) for box in boxes for port in range(len(box.inputs)))
    edges = svg.element("path", d=steps, class_="other", stroke_width=1.3)
    drawn = [_drawn(box, *centres[box]) for box in boxes if box.label]
    return svg.picture(*_extent(centres), description, [edges, *drawn])


def _width(box: Box) -> float:
    return svg.CHARACTER_WIDTH * len(box.label) + 14 if box.label else 0


def _height(box: Box) -> float:
    return HEIGHT if box.label else 0


def _downward(boxes: Sequence[Box]) -> dict[Box, Point]:
    top, pitch = max(box.layer for box in boxes), HEIGHT + BETWEEN_ROWS
    across = spread(boxes, _width)
    return {box: (MARGIN + across[box], MARGIN + HEIGHT / 2 + pitch * (top - box.layer)) for box in boxes}


def _sideways(boxes: Sequence[Box]) -> dict[Box, Point]:
    """The boxes of a layer end at one line."""
    layers = dict(reversed(by_layer(boxes).items()))
    widths = (max(map(_width, layer)) + BETWEEN_COLUMNS for layer in layers.values())
    ends, down = dict(zip(layers, itertools.accumulate(widths), strict=True)), spread(boxes, _height)
    return {box: (MARGIN + ends[box.layer] - BETWEEN_COLUMNS - _width(box) / 2, MARGIN + down[box]) for box in boxes}


def _extent(centres: Mapping[Box, Point]) -> Point:
    right = max(x + _width(box) / 2 for box, (x, _) in centres.items())
    return right + MARGIN, max(y for _, y in centres.values()) + HEIGHT / 2 + MARGIN


def _edge(user: Box, port: int, centres: Mapping[Box, Point], is_sideways: bool) -> str:
    """It bends between the layers, and runs straight within them. Operands arrive in their order."""
    source = user.inputs[port]
    (x, y), (to_x, to_y) = centres[source], centres[user]
    offset = (port + 1) / (len(user.inputs) + 1) - 0.5
    if is_sideways:
        x, to_y = x + _width(source) / 2, to_y + offset * _height(user)
        bend = x + BETWEEN_COLUMNS / 2
        curve = [(x, y), (bend, y), (bend, to_y), (x + BETWEEN_COLUMNS, to_y), (to_x, to_y)]
    else:
        to_x, bend = to_x + offset * min(_width(user), 60), (y + to_y) / 2
        curve = [(x, y + HEIGHT / 2), (x, bend), (to_x, bend), (to_x, to_y - HEIGHT / 2), (to_x, to_y)]
    # Steps from the point before recur all over a graph, so that a large one packs well.
    start, leaving, *bends, end = [(round(a), round(b)) for a, b in (centres[source], *curve)]
    moves = [(leaving, start), *((each, leaving) for each in bends), (end, bends[-1])]
    steps = (f"{a - from_a} {b - from_b}" for (a, b), (from_a, from_b) in moves)
    return "M{} {}l{}c{} {} {}l{}".format(*start, *steps)


def _drawn(box: Box, x: float, y: float) -> Markup:
    is_operation = box.kind == "compute"
    x, y, width = round(x), round(y), round(_width(box))
    shape = svg.box(x - width // 2, y - HEIGHT // 2, width, HEIGHT, box.kind, 13 if is_operation else 4)
    return svg.linked("op" if is_operation else "value", box.origins, box.tip, shape, svg.text(x, y, box.label))


def _boxes(graph: Graph, names: Mapping[Node, str]) -> list[Box]:
    """Each box comes after its inputs. A carried value is drawn twice, so that there is no cycle."""
    made: dict[Node, Box] = {}
    boxes: list[Box] = []
    feeding = {carry.value: carry.initial for carry in graph.carries} | {c.final: c.next for c in graph.carries}

    def inputs(node: Node) -> Sequence[Node]:
        return [feeding[node]] if node in feeding else node.args

    def add(box: Box) -> Box:
        for source in box.inputs:
            source.users.append(box)
        boxes.append(box)
        return box

    def make(root: Node) -> Box:
        pending = [root]
        while pending:
            if missing := [each for each in inputs(pending[-1]) if each not in made]:
                pending.append(missing[0])
            elif (node := pending.pop()) not in made:
                made[node] = add(_value_box(node, names, [made[each] for each in inputs(node)]))
        return made[root]

    for store in graph.stores:
        add(_store_box(store, make(store.value)))
    for carry in graph.carries:
        make(carry.final)
    return boxes


def _value_box(node: Node, names: Mapping[Node, str], inputs: list[Box]) -> Box:
    kind = "compute" if node.args else "in" if node.op in READS else "other"
    label = _label(node)
    label = f"{names[node]} = {label}" if node in names and node.args else label
    tip = f"{node.op.label}: {label}, {node.type.value}" if not node.args else f"{label}, {node.type.value}"
    origins = set(statements_behind(node.position)) if kind != "other" else set()
    return Box(shortened(label, LONGEST_LABEL), tip, kind, origins, inputs)


def _label(node: Node) -> str:
    match node.detail:
        case Cell(name=name):
            return f"{name} so far" if node.op is Op.CARRY else f"last {name}"
        case ArrayBound(array, dimension, upper):
            return f"{'ubound' if upper else 'lbound'}({array.name}, {dimension + 1})"
    if node.op in READS:
        return access_text(node.access)
    if node.op is Op.IOTA:
        return f"#{node.axis.name}"
    return (
        constant_text(node)
        if node.op is Op.SPLAT
        else f"to {node.type.value}"
        if node.op is Op.CONVERT
        else node.op.label
    )


def _store_box(store: Store, value: Box) -> Box:
    sign = _COMBINERS.get(store.combiner, f"{store.combiner.label}=") if store.combiner else "="
    target = access_text(store.access)
    tip = f"{'reduce into' if store.combiner else 'store'} {target}"
    if store.guard.detail is not True:
        tip += ", under a guard"
    kind = "compute" if store.combiner else "out"  # a reduction's own operation has no node
    return Box(f"{shortened(target, LONGEST_LABEL)} {sign}", tip, kind, set(statements_behind(store.position)), [value])
