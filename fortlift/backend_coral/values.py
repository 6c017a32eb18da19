"""The expressions of a kernel. Each is computed when first needed, in the outermost loop that can hold it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fortlift.backend_coral.addresses import Address, address_of, load, store_to, sum_text
from fortlift.backend_coral.costs import depth_of
from fortlift.backend_coral.kernel import Identifiers, Kernel, Parameter, View, needs, parameter, view_of
from fortlift.backend_coral.operations import Speller, Value, literal
from fortlift.backend_coral.plan import Lanes
from fortlift.backend_coral.registers import heights
from fortlift.backend_coral.rewriting import restate
from fortlift.hostcode.citations import Citations, Origins, cited
from fortlift.ops import READS, Op, Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Graph, Node, Store

LONGEST_UNNAMED = 48  # characters


def _blocked(build: Builder, kernel: Kernel, lanes: Lanes) -> Graph:
    """A copy of the graph for each row of a block. What the rows share is then one node, and is loaded once."""

    def copy(row: int) -> Graph:
        def leaf(node: Node) -> Node | None:
            if not (row and node.op is Op.IOTA and node.axis is lanes.rows):
                return None
            moved = build.apply(Op.ADD, build.iota(node.axis), parameter(build, row))
            extent = kernel.extents[node.axis]
            if isinstance(extent, int) and row < (extent % lanes.block or lanes.block):
                return moved
            # Past the edge, a block does the last row again.
            return build.apply(Op.MIN, moved, build.apply(Op.SUB, parameter(build, extent), parameter(build, 1)))

        return restate(build, kernel.graph, leaf)

    copies = list(map(copy, range(lanes.block)))
    carries = tuple(carry for each in copies for carry in each.carries)
    stores = tuple(store for alike in zip(*(each.stores for each in copies), strict=True) for store in alike)
    return replace(copies[0], carries=carries, stores=stores)


@dataclass
class Scope:
    lines: list[str] = field(default_factory=list)
    known: dict[Node, Value] = field(default_factory=dict)


class ValueWriter:
    """A subclass opens and closes the scopes, one for each loop."""

    def __init__(self, kernel: Kernel, lanes: Lanes, contract: bool) -> None:
        build = kernel.builder()
        self._graph = graph = _blocked(build, kernel, lanes)
        self._lanes, self._extents, self._names = lanes, kernel.extents, build.names
        self._loops, self._spell = lanes.loops(graph), Speller(lanes.lmul)
        self._identifiers = Identifiers(kernel)
        self._counters = {axis: self._identifiers.fresh(axis.name) for axis in self._loops}
        self._scopes = [Scope()]
        self._citations = Citations()
        accesses = replace(kernel, graph=graph).accesses
        self._addresses: dict[Access, Address] = {
            access: address_of(build, access, lanes.axis) for access in accesses if isinstance(access.array, View)
        }
        self._uses: Counter[Node] = Counter()
        self._deepest_use: dict[Node, int] = {}
        self._fused: dict[Node, Node] = {}  # each addition that takes in a product, with that
        self._heights = heights(needs(graph))
        self._assumed: frozenset[Node] = frozenset()  # selects that take their element in the loop being written
        self._held: set[Node] = set()  # values that must be named where they were asked for
        self._count_uses()
        self._fused = self._multiply_adds(contract)

    def _inputs(self, node: Node) -> Sequence[Node]:
        if product := self._fused.get(node):
            left, right = node.args
            return (*product.args, right if left is product else left)
        if node.op in READS and node.access in self._addresses:
            return self._addresses[node.access].needs
        return node.args

    def _depth(self, node: Node) -> int:
        return depth_of(node.axes, self._loops)

    def _count_uses(self) -> None:
        graph = self._graph
        uses = [(carry.initial, len(graph.parallel)) for carry in graph.carries]
        uses += [(carry.next, len(self._loops)) for carry in graph.carries]
        for store in graph.stores:
            uses += [(n, len(store.axes)) for n in (store.value, store.guard, *self._addresses[store.access].needs)]
        while uses:
            node, depth = uses.pop()
            if not self._uses[node]:
                uses += [(each, self._depth(node)) for each in self._inputs(node)]
            self._uses[node] += 1
            self._deepest_use[node] = max(self._deepest_use.get(node, 0), depth)

    def _is_private_product(self, node: Node, depth: int) -> bool:
        fusable = node.type is Type.F32 or (node.type is Type.I32 and self._is_vector(node))
        return node.op is Op.MUL and fusable and self._uses[node] == 1 and self._depth(node) == depth

    def _multiply_adds(self, contract: bool) -> dict[Node, Node]:
        """Additions that take in a product. Those that sum over a loop do so in `_accumulate`."""
        additions = (node for node in self._uses if node.op is Op.ADD and (contract or node.type is Type.I32))
        return {
            node: arg
            for node in additions
            for arg in node.args
            if self._is_private_product(arg, self._depth(node)) and self._is_vector(arg) == self._is_vector(node)
        }

    def _is_vector(self, node: Node) -> bool:
        return self._lanes.axis in node.axes

    def _known(self, node: Node) -> Value | None:
        return next((scope.known[node] for scope in self._scopes if node in scope.known), None)

    def _value(self, root: Node) -> Value:
        pending = [root]
        while pending:
            node = pending[-1]
            if missing := [each for each in self._inputs(node) if not self._known(each)]:
                pending.append(max(missing, key=lambda each: self._heights.get(each, (0, 0))))
            elif not self._known(pending.pop()):
                self._define(node)
        value = self._known(root)
        assert value
        return value

    def _hold(self, nodes: Iterable[Node]) -> None:
        """Computes the values here and now."""
        for node in nodes:
            if node in self._uses:  # which a counter in a subscript is not
                self._held.add(node)
                self._value(node)

    def _define(self, node: Node) -> None:
        depth = self._depth(node)
        value = Value(self._compute(node), node.type, self._is_vector(node))
        is_free = node.op is Op.SPLAT or value.text.isidentifier()
        is_shared = self._uses[node] > 1 or node in self._held or self._deepest_use.get(node, depth) > depth
        if not is_free and (is_shared or node in self._names or len(value.text) > LONGEST_UNNAMED):
            wanted = f"{node.access.array.name}_value" if node.op in READS else node.op.label
            origins = self._citations.of_definition(node, self._inputs(node))
            value = self._declare(value, self._names.get(node, wanted), self._scopes[depth], origins=origins)
        else:
            self._citations.leave_unnamed(node, self._inputs(node))
        self._scopes[depth].known[node] = value

    def _declare(
        self,
        value: Value,
        wanted: str,
        scope: Scope | None = None,
        constant: bool = True,
        origins: Origins = frozenset(),
    ) -> Value:
        name = self._identifiers.fresh(wanted)
        line = f"{'const ' if constant else ''}{self._spell.type(value)} {name} = {value.bare};"
        (scope or self._scopes[-1]).lines.append(cited(line, origins))
        return replace(value, text=name)

    def _compute(self, node: Node) -> str:
        if isinstance(node.detail, int | float):
            return literal(node.detail, node.type)
        if node.op is Op.IOTA:
            counter = self._counters[node.axis]
            return self._spell.iota(counter) if self._is_vector(node) else counter
        if node.op in READS:
            array = node.access.array
            return array.name if isinstance(array, Parameter) else self._load(node.access).text
        args = list(map(self._value, self._inputs(node)))
        if node in self._assumed:
            return args[1].text
        if node in self._fused:
            return self._spell.multiply_add(args[0], args[1], args[2])
        return self._spell.apply(node.op, node.type, args)

    def _place(self, access: Access) -> tuple[str, str | None, Value | None]:
        """The first lane's element, and either the stride or each lane's offset."""
        address = self._addresses[access]

        def text(atom: Node) -> str:
            return self._counters[atom.axis] if atom.op is Op.IOTA else self._value(atom).text

        element = f"{access.array.name}[{sum_text(address.first, text)}]"
        stride = sum_text(address.stride, text) if address.stride else None
        return element, stride, self._value(address.offsets) if address.offsets else None

    def _load(self, access: Access) -> Value:
        return load(self._spell, view_of(access), *self._place(access))

    def _write(self, store: Store, value: Value, guard: Value | None, vector: bool) -> None:
        access = store.access
        element, stride, offsets = self._place(access)
        stride = stride or ("0" if vector and not offsets else None)
        mask = guard if guard and guard.vector else None
        line = store_to(self._spell, view_of(access), element, stride, offsets, value, mask)
        line = f"if ({guard.bare}) {line}" if guard and not mask else line
        self._scopes[-1].lines.append(cited(line, self._origins(store)))

    def _origins(self, store: Store) -> Origins:
        return self._citations.of_uses([store.value]) | {store.position}
