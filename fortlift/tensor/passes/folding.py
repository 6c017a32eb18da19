"""Works out, with the evaluator, whatever depends only on constants: single values, parts of graphs, whole tensors.

Nothing is folded into more elements than it was made from, so a broadcast stays a broadcast.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fortlift.constants import evaluated
from fortlift.ops import DTYPES, READS, Op, Type, Values
from fortlift.tensor import index
from fortlift.tensor.addressing import all_roots, arrays_read, arrays_written
from fortlift.tensor.builder import constant_of
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.graph import Access, Array, Graph, Node, Program, Store, operands, walk
from fortlift.tensor.model import Model, argument, numpy_shape, numpy_type
from fortlift.tensor.passes.editing import builder_for, points, with_graphs, without_unused_carries
from fortlift.tensor.rewrite import redirect, rewrite

# Beyond these, the evaluator would take seconds.
MOST_SERIAL_STEPS = 10_000
MOST_POINTS = 1 << 27


def fold_constants(model: Model) -> Model:
    folder = _Folder(model)
    graphs = [folder.fold_parts(graph) for graph in _without_constant_graphs(folder, model.program)]
    model = with_graphs(model, folder.build, graphs)
    arguments = tuple(dict.fromkeys([*model.program.arguments, *folder.constants]))
    return replace(model, program=replace(model.program, arguments=arguments), constants=folder.constants)


def _without_constant_graphs(folder: "_Folder", program: Program) -> list[Graph]:
    """On reaching a temporary's last writer, tries to make it a constant. Then all its writers go."""
    last_writer = {array: place for place, graph in enumerate(program.graphs) for array in arrays_written(graph)}
    foldable = set(program.temporaries)
    writers: dict[Array, list[int]] = defaultdict(list)
    graphs: dict[int, Graph] = {}
    for place, original in enumerate(program.graphs):
        graph = graphs[place] = folder.simplified(original)
        # A constant has only its last value, so it cannot serve a reader that comes before that.
        foldable -= {array for array in arrays_read(graph) if last_writer.get(array, -1) >= place}
        arrays = list(dict.fromkeys(store.access.array for store in graph.stores))
        for array in arrays:
            writers[array].append(place)
        if not all(array in foldable and last_writer[array] == place for array in arrays):
            continue
        places = sorted({each for array in arrays for each in writers[array]})
        own = [graphs[each] for each in places]
        if all(arrays_written(each) <= set(arrays) for each in own) and folder.fold_tensors(own, arrays):
            for each in places:
                del graphs[each]
    return list(graphs.values())


class _Folder:
    def __init__(self, model: Model) -> None:
        self.build = builder_for(model.program)
        self.constants = dict(model.constants)
        self._position = model.program.position
        self._names = {array.name for array in model.program.arguments + model.program.temporaries}
        self._folded: dict[Array, Array] = {}
        self._uniform: set[Array] = set()

    def simplified(self, graph: Graph) -> Graph:
        """The graph with the folded tensors in place, and with each single value that can be known."""
        graph = redirect(self.build, graph, self._folded)
        while True:
            nodes = walk(all_roots(graph), through_subscripts=True)
            known = {node: value for node in nodes if (value := self._single_value(node))}
            graph, before = rewrite(self.build, graph, known), graph
            if graph == before:  # any that are left are in the bounds of axes, which stay as they are
                return graph

    def _single_value(self, node: Node) -> Node | None:
        known = [(value, arg.type) for arg in node.args if (value := constant_of(arg)) is not None]
        if node.args and len(known) == len(node.args):
            result = evaluated(node.op, node.type, known)
            return None if result is None else self.build.splat(result, node.type)
        if node.op in READS and node.access.array in self.constants:
            values = self.constants[node.access.array]
            if node.access.array in self._uniform:
                return self.build.splat(values.flat[0].item(), node.type)
            place = tuple(subscript.constant for subscript in reversed(node.access.subscripts))
            if not node.access.atoms and all(0 <= i < n for i, n in zip(place, values.shape, strict=True)):
                return self.build.splat(values[place].item(), node.type)
        return None

    def fold_tensors(self, graphs: Sequence[Graph], arrays: Sequence[Array]) -> bool:
        """Makes constants of the arrays, which these graphs and no others write."""
        sources = set().union(*map(arrays_read, graphs))
        if not (sources <= self.constants.keys() and all(map(_is_affordable, graphs))):
            return False
        if not all(self._is_no_larger(points(array.shape), sources) for array in arrays):
            return False
        for array, values in zip(arrays, self._evaluate(graphs, arrays, sources), strict=True):
            self._folded[array] = self._constant(array, values, sources)
        return True

    def fold_parts(self, graph: Graph) -> Graph:
        """Makes constants of the largest values in the graph that need only constants."""
        varying = self._varying(graph)
        new: dict[Node, Node] = {}
        users = [node for node in walk(graph.roots) if node in varying]
        for node in dict.fromkeys([*(arg for user in users for arg in user.args), *graph.roots]):
            if node not in varying and (node.args or node.op is Op.FINAL) and (read := self._part(graph, node)):
                new[node] = read
        return without_unused_carries(self.simplified(rewrite(self.build, graph, new))) if new else graph

    def _varying(self, graph: Graph) -> set[Node]:
        """The values that need more than constants."""

        def is_unknown(node: Node) -> bool:
            return node.op is Op.BOUND or (node.op in READS and node.access.array not in self.constants)

        carried = [node for carry in graph.carries for node in (carry.initial, carry.next)]
        loop_varies = any(map(is_unknown, walk(carried, through_subscripts=True)))
        varying: set[Node] = set()
        for node in walk(graph.roots, through_subscripts=True):
            is_open = node.op is Op.CARRY or (node.op is Op.FINAL and loop_varies)
            if is_unknown(node) or is_open or not varying.isdisjoint(operands(node, through_subscripts=True)):
                varying.add(node)
        return varying

    def _part(self, graph: Graph, node: Node) -> Node | None:
        """A read of a new constant that holds the node's values, if that is worth making."""
        after_loop = any(each.op is Op.FINAL for each in walk([node]))
        axes = graph.parallel if after_loop else tuple(axis for axis in graph.axes if axis in node.axes)
        if not node.axes <= set(axes):
            return None
        array = Array("folded", node.type, len(axes), shape=axes[::-1])
        access = Access(array, tuple(index.atom(self.build.iota(axis)) for axis in array.shape))
        store = Store(access, node, self.build.true, axes, self._position)
        alone = without_unused_carries(Graph(axes, graph.serial if after_loop else (), graph.carries, (store,)))
        sources = arrays_read(alone)
        if not (_is_affordable(alone) and self._is_no_larger(points(axes), sources)):
            return None
        (values,) = self._evaluate([alone], [array], sources)
        return self.build.read(replace(access, array=self._constant(array, values, sources)))

    def _is_no_larger(self, size: int | None, sources: Iterable[Array]) -> bool:
        return size is not None and 0 < size <= sum(self.constants[array].size for array in sources)

    def _evaluate(self, graphs: Sequence[Graph], arrays: Sequence[Array], sources: Iterable[Array]) -> list[Values]:
        given = {array: self.constants[array] for array in sources}
        given |= {array: np.zeros(numpy_shape(array), DTYPES[array.type]) for array in arrays}
        arguments = {array.name: Argument(values.T, (0,) * array.rank) for array, values in given.items()}
        results = evaluate(Program(self._position, tuple(given), (), tuple(graphs)), arguments)
        return [results[array.name].T for array in arrays]

    def _constant(self, like: Array, values: Values, sources: Iterable[Array]) -> Array:
        """Integers stay as narrow as those that they were made from, if they fit."""
        name = next(name for number in itertools.count() if (name := f"constant_{number}") not in self._names)
        self._names.add(name)
        size = 1 if like.type is Type.BOOL else like.type.bytes
        narrow = max(source.element_bytes for source in sources)
        if like.type.is_integer and narrow < size and np.array_equal(values, values.astype(f"i{narrow}")):
            size = narrow
        array = argument(name, like.type, like.shape, size)
        self.constants[array] = values = np.array(values, numpy_type(array), order="C")
        if values.tobytes() == values.flat[:1].tobytes() * values.size:
            self._uniform.add(array)
        return array


def _is_affordable(graph: Graph) -> bool:
    steps, total = points(graph.serial), points(graph.axes)
    return steps is not None and total is not None and steps <= MOST_SERIAL_STEPS and total <= MOST_POINTS
