"""A tensor graph, from its reads at the top to its stores at the bottom."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from markupsafe import Markup

from fortlift.diagnostics import Position
from fortlift.explain.listing import shortened
from fortlift.explain.pictures import svg
from fortlift.explain.words import counted
from fortlift.ops import READS, Op
from fortlift.tensor.graph import ArrayBound, Cell, Graph, Node, Store, walk
from fortlift.tensor.text import access_text, constant_text

MOST_NODES = 400  # more could not be read
ROW, HEIGHT, GAP, MARGIN = 44, 26, 10, 6
LONGEST_LABEL = 28
_COMBINERS = {Op.ADD: "+=", Op.MUL: "*="}


@dataclass(eq=False)
class _Box:
    """Without a label, it only keeps a way free for an edge that passes its row."""

    label: str
    tip: str
    kind: str
    origins: set[Position]
    inputs: list["_Box"]
    users: list["_Box"] = field(default_factory=list)
    row: int = 0  # from the bottom
    x: float = 0.0  # of its centre

    @property
    def width(self) -> float:
        return svg.CHARACTER_WIDTH * len(self.label) + 14 if self.label else 0


def graph_picture(graph: Graph, names: Mapping[Node, str]) -> Markup:
    description = f"The tensor graph, of {counted(len(nodes := walk(graph.roots)), 'value')}"
    if len(nodes) > MOST_NODES:
        words = f"{len(nodes):,} values are too many to draw; see --emit tensor"
        return svg.picture(460, 40, description, [svg.text(230, 20, words, fill=svg.FAINT)])
    boxes = _in_rows(_boxes(graph, names))
    _arrange(boxes)
    left, top = min(box.x - box.width / 2 for box in boxes) - MARGIN, max(box.row for box in boxes)

    def centre(box: _Box) -> tuple[float, float]:
        return box.x - left, MARGIN + HEIGHT / 2 + ROW * (top - box.row)

    edges = [_edge(centre(source), centre(box), box, port) for box in boxes for port, source in enumerate(box.inputs)]
    width = max(box.x + box.width / 2 for box in boxes) - left + MARGIN
    drawn = (_drawn(box, *centre(box)) for box in boxes)
    return svg.picture(width, 2 * MARGIN + HEIGHT + ROW * top, description, [*edges, *drawn])


def _boxes(graph: Graph, names: Mapping[Node, str]) -> list[_Box]:
    """Each after its inputs. A carried value is drawn twice, so that there is no cycle."""
    made: dict[Node, _Box] = {}
    boxes: list[_Box] = []
    feeding = {carry.value: carry.initial for carry in graph.carries} | {c.final: c.next for c in graph.carries}

    def inputs(node: Node) -> Sequence[Node]:
        return [feeding[node]] if node in feeding else node.args

    def add(box: _Box) -> _Box:
        for source in box.inputs:
            source.users.append(box)
        boxes.append(box)
        return box

    def make(root: Node) -> _Box:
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


def _value_box(node: Node, names: Mapping[Node, str], inputs: list[_Box]) -> _Box:
    kind = "compute" if node.args else "in" if node.op in READS else "other"
    label = _label(node)
    label = f"{names[node]} = {label}" if node in names and node.args else label
    tip = f"{node.op.label}: {label}, {node.type.value}" if not node.args else f"{label}, {node.type.value}"
    origins = {node.position} if node.position and kind != "other" else set()
    return _Box(shortened(label, LONGEST_LABEL), tip, kind, origins, inputs)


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


def _store_box(store: Store, value: _Box) -> _Box:
    sign = _COMBINERS.get(store.combiner, f"{store.combiner.label}=") if store.combiner else "="
    target = access_text(store.access)
    tip = f"{'reduce into' if store.combiner else 'store'} {target}" + ", under a guard" * (
        store.guard.detail is not True
    )
    return _Box(f"{shortened(target, LONGEST_LABEL)} {sign}", tip, "out", {store.position}, [value])


def _in_rows(boxes: Sequence[_Box]) -> list[_Box]:
    """Each box goes just above the highest of its users. Then every edge is made to join neighbouring rows."""
    for box in reversed(boxes):
        box.row = max((user.row + 1 for user in box.users), default=0)
    return [each for box in boxes for each in _with_stand_ins(box)]


def _with_stand_ins(box: _Box) -> list[_Box]:
    """For users further down, a leaf is drawn again, and any other value is passed down from row to row."""
    users, chain = box.users, [box]
    for row in reversed(range(min((user.row + 1 for user in users), default=box.row), box.row + 1)):
        below = [user for user in users if user.row == row - 1]
        if row < box.row and box.inputs:
            chain.append(_Box("", "", "other", set(), [chain[-1]], row=row))
            chain[-2].users.append(chain[-1])
        elif row < box.row and below:
            chain.append(replace(box, row=row))
        if below:
            chain[-1].users = below
        for user in below:
            user.inputs = [chain[-1] if each is box else each for each in user.inputs]
    for leaf in chain if not box.inputs else ():  # it belongs to all that use it
        leaf.origins = set().union(*(user.origins for user in leaf.users))
    return chain


def _arrange(boxes: Sequence[_Box]) -> None:
    """Each box lies as near to the middle of its users as its neighbours allow."""
    rows: dict[int, list[_Box]] = defaultdict(list)
    for box in boxes:
        rows[box.row].append(box)
    for _, row in sorted(rows.items()):
        wishes = {box: _wish(box) for box in row}
        _pack(sorted(row, key=wishes.__getitem__), wishes)


def _wish(box: _Box) -> float:
    """The nudge keeps operands in their order."""
    return fmean(user.x + user.inputs.index(box) / 100 for user in box.users) if box.users else 0.0


def _pack(row: Sequence[_Box], wishes: Mapping[_Box, float]) -> None:
    """Boxes that would overlap form a run, which is centred on what its members wish."""
    runs: list[list[_Box]] = []
    for box in row:
        runs.append([box])
        _spread(runs[-1], wishes)
        while len(runs) > 1 and runs[-2][-1].x + runs[-2][-1].width / 2 + GAP > runs[-1][0].x - runs[-1][0].width / 2:
            runs[-2:] = [runs[-2] + runs[-1]]
            _spread(runs[-1], wishes)


def _spread(run: Sequence[_Box], wishes: Mapping[_Box, float]) -> None:
    edge = 0.0
    for box in run:
        box.x, edge = edge + box.width / 2, edge + box.width + GAP
    shift = fmean(wishes[box] - box.x for box in run)
    for box in run:
        box.x += shift


def _edge(source: tuple[float, float], target: tuple[float, float], user: _Box, port: int) -> Markup:
    """Operands arrive from left to right."""
    x, y = source[0], source[1] + HEIGHT / 2
    to_x, to_y = target[0] + min(user.width, 60) * ((port + 1) / (len(user.inputs) + 1) - 0.5), target[1] - HEIGHT / 2
    curve = f"M{x:.0f} {y:.0f}C{x:.0f} {(y + to_y) / 2:.0f} {to_x:.0f} {(y + to_y) / 2:.0f} {to_x:.0f} {to_y:.0f}"
    return svg.element("path", d=curve, fill="none", stroke=svg.FAINT, stroke_width=1.3)


def _drawn(box: _Box, x: float, y: float) -> Markup:
    if not box.label:
        return svg.path([(x, y - HEIGHT / 2), (x, y + HEIGHT / 2)], svg.FAINT, 1.3)
    shape = svg.box(x - box.width / 2, y - HEIGHT / 2, box.width, HEIGHT, box.kind, 13 if box.kind == "compute" else 4)
    return svg.linked(
        "op" if box.kind == "compute" else "value", box.origins, box.tip, shape, svg.text(x, y, box.label)
    )
