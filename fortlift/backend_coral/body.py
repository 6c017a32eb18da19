"""Writes a kernel as one C function. Each value is computed in the outermost loop that can hold it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from fortlift.backend_coral.addresses import Address, address_of, load, store_to, sum_text
from fortlift.backend_coral.kernel import (
    Identifiers,
    Kernel,
    Parameter,
    View,
    is_in_loop,
    needs,
    needs_two_passes,
    parameter,
    restate,
    signature,
    view_of,
)
from fortlift.backend_coral.lanes import depth_of, heights, in_order_of_use
from fortlift.backend_coral.operations import Speller, Value, element_type, literal, scalar_type
from fortlift.backend_coral.plan import Lanes, term_of
from fortlift.frontend.nest import Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Axis, Carry, Cell, Graph, Node, walk
from fortlift.tensor.ops import READS, Op, identity

LONGEST_UNNAMED = 48  # characters
WIDTH = 120


def function(name: str, kernel: Kernel, lanes: Lanes, contract: bool) -> list[str]:
    return [*head(name, kernel), *indented(_Body(kernel, lanes, contract).lines()), "}"]


def head(name: str, kernel: Kernel, more: Sequence[str] = ()) -> list[str]:
    written = {store.access.array.name for store in kernel.graph.stores}
    parameters = [
        f"{'const ' * (name not in written)}{element_type(array)} *restrict {name}"
        if isinstance(array, View)
        else f"{scalar_type(array.type)} {name}"
        for name, array in signature(kernel).items()
    ]
    return wrapped(f"FL_KERNEL void {name}(", [*parameters, *more], ") {")


def wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    lines = [opening]
    for number, item in enumerate(items):
        item += closing if number == len(items) - 1 else ", "
        if len(lines[-1]) + len(item) > WIDTH - 4:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += item
    return lines


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _blocked(build: Builder, kernel: Kernel, lanes: Lanes) -> Graph:
    """A copy of the graph for each row of a block. What the rows share is then one node, and is loaded once."""

    def copy(row: int) -> Graph:
        def leaf(node: Node) -> Node | None:
            if not (row and node.op is Op.IOTA and node.axis is lanes.rows):
                return None
            moved, extent = build.apply(Op.ADD, build.iota(node.axis), parameter(build, row)), kernel.extents[node.axis]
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
class _Scope:
    lines: list[str] = field(default_factory=list)
    known: dict[Node, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class _Total:
    """A running reduction. If it is `across` the lanes, each has a share until the end."""

    value: Value
    op: Op
    across: bool


class _Body:
    def __init__(self, kernel: Kernel, lanes: Lanes, contract: bool) -> None:
        build = kernel.builder()
        self._graph = graph = _blocked(build, kernel, lanes)
        self._lanes, self._extents, self._names = lanes, kernel.extents, build.names
        self._loops, self._spell = lanes.loops(graph), Speller(lanes.lmul)
        self._identifiers = Identifiers(kernel)
        self._counters = {axis: self._identifiers.fresh(axis.name) for axis in self._loops}
        self._scopes = [_Scope()]
        self._totals: dict[int, _Total] = {}  # by the number of the store
        accesses = replace(kernel, graph=graph).accesses
        self._addresses: dict[Access, Address] = {
            access: address_of(build, access, lanes.axis) for access in accesses if isinstance(access.array, View)
        }
        self._uses: Counter[Node] = Counter()
        self._deepest_use: dict[Node, int] = {}
        self._fused: dict[Node, Node] = {}
        self._heights = heights(needs(graph))
        self._assumed: frozenset[Node] = frozenset()  # selects that take their element in the loop being written
        self._held: set[Node] = set()
        self._count_uses()
        self._fused = self._multiply_adds(contract)

    def lines(self) -> list[str]:
        if self._lanes.late_store:
            self._with_late_store()
        else:
            self._nest(0, len(self._graph.parallel), self._parallel_point)
        return self._scopes[0].lines

    # Values

    def _inputs(self, node: Node) -> Sequence[Node]:
        if product := self._fused.get(node):
            return (*product.args, node.args[node.args[0] is product])
        return self._addresses[node.access].needs if node.op in READS and node.access in self._addresses else node.args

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
            value = self._declare(value, self._names.get(node, wanted), self._scopes[depth])
        self._scopes[depth].known[node] = value

    def _declare(self, value: Value, wanted: str, scope: _Scope | None = None, constant: bool = True) -> Value:
        name = self._identifiers.fresh(wanted)
        line = f"{'const ' * constant}{self._spell.type(value)} {name} = {value.bare};"
        (scope or self._scopes[-1]).lines.append(line)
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

    def _write(self, access: Access, value: Value, guard: Value | None, vector: bool) -> None:
        element, stride, offsets = self._place(access)
        stride = stride or ("0" if vector and not offsets else None)
        mask = guard if guard and guard.vector else None
        line = store_to(self._spell, view_of(access), element, stride, offsets, value, mask)
        self._scopes[-1].lines.append(f"if ({guard.bare}) {line}" if guard and not mask else line)

    # Loops

    def _loop(self, axis: Axis, inside: Callable[[], None]) -> list[str]:
        counter, extent, step = self._counters[axis], self._extents[axis], self._lanes.step(axis)
        scope = _Scope()
        if axis is self._lanes.axis:
            is_even = isinstance(extent, int) and (extent % step == 0 or extent < step)
            length = min(int(extent), step) if is_even else f"fl_least({extent} - {counter}, {step})"
            scope.lines.append(f"const size_t vl = {length};")
        self._scopes.append(scope)
        inside()
        self._scopes.pop()
        advance = f"{counter}++" if step == 1 else f"{counter} += {step}"
        return [f"for (int {counter} = 0; {counter} < {extent}; {advance}) {{", *indented(scope.lines), "}"]

    def _nest(self, depth: int, end: int, point: Callable[[], None], totals: bool = True) -> None:
        """The loops from `depth` to `end`, around `point`. A reduction is stored once the loops it spans are over."""
        own = [
            (number, store)
            for number, store in enumerate(self._graph.stores)
            if totals and store.combiner and depth_of(store.access.axes, self._loops) == depth
            if number not in self._totals
        ]
        for number, store in own:
            assert store.combiner
            across = self._lanes.axis in set(store.axes) - store.access.axes
            vector = self._lanes.axis in store.axes
            self._totals[number] = self._begin_total(
                store.access.array.name, store.combiner, store.value.type, vector, across
            )
        if depth == end:
            point()
        else:
            self._versions(depth, lambda: self._nest(depth + 1, end, point, totals))
        for number, store in own:
            total = self._totals.pop(number)
            args = [self._load(store.access), self._end_total(total)]
            result = Value(self._spell.apply(total.op, store.value.type, args), store.value.type, args[0].vector)
            self._write(store.access, result, None, result.vector)

    def _versions(self, depth: int, inside: Callable[[], None]) -> None:
        """A loop that picks between padding and elements gets a second copy, for where there is no padding."""
        is_innermost = depth + 1 == len(self._loops) and self._lanes.rows
        choices = [
            node
            for node in (self._uses if is_innermost else ())
            if node.op is Op.SELECT and node.args[1].op in READS and node.args[2].op is Op.SPLAT
            if self._depth(node.args[0]) <= depth < self._depth(node) and not self._is_vector(node.args[0])
        ]
        conditions = {node.args[0] for node in choices}
        test = " & ".join(self._value(each).text for each in sorted(conditions, key=lambda node: node.number))
        self._assumed = frozenset(choices)
        lines = self._loop(self._loops[depth], inside)
        self._assumed = frozenset()
        if conditions:
            lines = [
                f"if ({test}) {{",
                *indented(lines),
                "} else {",
                *indented(self._loop(self._loops[depth], inside)),
                "}",
            ]
        self._scopes[-1].lines += lines

    def _with_late_store(self) -> None:
        """Loads and stores go in order, so a store that waited for its value would hold up the next loads."""
        (store,), lines = self._graph.stores, self._scopes[0].lines
        view, value = view_of(store.access), Value("", store.value.type, vector=True)
        result, place, count = (self._identifiers.fresh(f"waiting_{name}") for name in ("result", "place", "lanes"))
        lines.append(f"{self._spell.type(value)} {result} = {self._spell.anything(value.type)};")
        lines += [f"{element_type(view)} *{place} = {view.name};", f"size_t {count} = 0;"]
        text = store_to(
            self._spell, view, f"*{place}", str(view.element_bytes), None, replace(value, text=result), None
        )
        # The RTL never completes a load or store of no elements.
        flush = f"if ({count}) " + re.sub(r"\bvl\b", count, text).replace("&*", "")

        def point() -> None:
            arithmetic: list[Node] = []
            for node in filter(self._is_vector, in_order_of_use([store.value])):
                if node.op in READS:
                    self._hold([node, *arithmetic] if self._lanes.early_loads else [*arithmetic, node])
                    arithmetic = []
                elif node.args and node not in self._fused.values():
                    arithmetic.append(node)
            self._scopes[-1].lines.append(flush)
            text, element = self._value(store.value).bare, self._place(store.access)[0]
            self._scopes[-1].lines += [f"{result} = {text};", f"{place} = &{element};", f"{count} = vl;"]

        self._nest(0, len(self._loops), point)
        lines.append(flush)

    def _parallel_point(self) -> None:
        graph, depth = self._graph, len(self._graph.parallel)
        inner = [number for number, store in enumerate(graph.stores) if is_in_loop(store, graph)]
        later = inner if needs_two_passes(graph) else []
        if graph.carries or inner:
            finals = self._serial_loops(graph.carries, [] if later else inner)
            self._scopes[depth].known |= finals
        if later:
            needed = set(walk(graph.stores[number].value for number in later))
            self._serial_loops(graph.carries if any(carry.value in needed for carry in graph.carries) else (), later)
        self._stores([number for number in range(len(graph.stores)) if number not in inner])

    def _serial_loops(self, carries: Sequence[Carry], stores: Sequence[int]) -> dict[Node, Value]:
        """Gives the carries' final values."""
        across = self._lanes.axis in self._graph.serial
        running: dict[Carry, Value] = {}
        totals: dict[Carry, _Total] = {}
        for carry in carries:
            assert isinstance(carry.value.detail, Cell)
            name, vector = carry.value.detail.name, self._lanes.axis is not None
            if across:
                totals[carry] = self._begin_total(name, carry.next.op, carry.value.type, vector, across)
            else:
                initial = self._value(carry.initial)
                running[carry] = self._declare(self._spell.spread(initial) if vector else initial, name, constant=False)
                if self._uses[carry.value] == self._uses[carry.next] == 1 and term_of(carry):
                    totals[carry] = _Total(running[carry], carry.next.op, across)

        def point() -> None:
            self._scopes[-1].known |= {carry.value: value for carry, value in running.items()}
            self._stores(stores, [term_of(carry) or carry.next if carry in totals else carry.next for carry in carries])
            # A scalar that came after a vector load would wait for it, and hold up the instructions behind.
            terms = filter(None, map(term_of, totals if self._lanes.axis else ()))
            self._hold(arg for term in terms for arg in term.args if not self._is_vector(arg))
            others = {carry: self._value(carry.next) for carry in carries if carry not in totals}
            if len(carries) > 1:  # each must see the others as they were
                others = {c: self._declare(value, f"next_{running[c].text}") for c, value in others.items()}
            for carry, total in totals.items():
                self._accumulate(total, term_of(carry) or carry.next)
            for carry, value in others.items():
                value = self._spell.spread(value) if running[carry].vector else value
                self._scopes[-1].lines.append(f"{running[carry].text} = {value.bare};")

        self._nest(len(self._graph.parallel), len(self._loops), point, totals=bool(stores))
        for carry in carries if across else ():
            args = [self._value(carry.initial), self._end_total(totals[carry])]
            whole = Value(self._spell.apply(carry.next.op, carry.value.type, args), carry.value.type, vector=False)
            running[carry] = self._declare(whole, f"{totals[carry].value.text}_total")
        return {carry.final: value for carry, value in running.items()}

    def _stores(self, numbers: Sequence[int], later: Sequence[Node] = ()) -> None:
        """`later` are values that are computed after the stores, and must not see them."""
        stores = [self._graph.stores[number] for number in numbers]
        written = {store.access.array.name for store in stores}
        roots = [*later, *(node for store in stores for node in (store.value, store.guard, *store.access.atoms))]
        self._hold(n for n in walk(roots, through_subscripts=True) if n.op in READS and n.access.array.name in written)
        for number, store in zip(numbers, stores, strict=True):
            if store.combiner:
                self._accumulate(self._totals[number], store.value)
            else:
                guard = None if store.guard.detail is True else self._value(store.guard)
                self._write(store.access, self._value(store.value), guard, self._lanes.axis in store.axes)

    # Reductions

    def _begin_total(self, name: str, op: Op, type: Type, vector: bool, across: bool) -> _Total:
        nothing = Value(literal(identity(op, type), type), type, vector=False)
        if vector and not (across and type is Type.BOOL):
            nothing = self._spell.spread(nothing, str(self._lanes.width))
        return _Total(self._declare(nothing, f"{name}_so_far", constant=False), op, across)

    def _accumulate(self, total: _Total, term: Node) -> None:
        depth = len(self._scopes) - 1
        if total.op is Op.ADD and self._is_private_product(term, depth) and self._is_vector(term) == total.value.vector:
            left, right = map(self._value, term.args)
            text = self._spell.multiply_add(left, right, total.value, keep_tail=total.across)
        elif total.across:
            text = self._spell.take_in(total.op, total.value, self._value(term))
        else:
            text = self._spell.apply(total.op, term.type, [total.value, self._value(term)])
        self._scopes[-1].lines.append(f"{total.value.text} = {replace(total.value, text=text).bare};")

    def _end_total(self, total: _Total) -> Value:
        return self._spell.fold(total.op, total.value) if total.across and total.value.vector else total.value
