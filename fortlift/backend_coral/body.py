"""Writes a kernel as one C function: its loops, carried values, reductions and stores."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fortlift.backend_coral.addresses import store_to, sum_text
from fortlift.backend_coral.costs import depth_of
from fortlift.backend_coral.kernel import Kernel, is_in_loop, name_of, needs_two_passes, view_of
from fortlift.backend_coral.operations import Value, element_type, literal
from fortlift.backend_coral.plan import Lanes, term_of
from fortlift.backend_coral.registers import in_order_of_use
from fortlift.backend_coral.text import head, indented
from fortlift.backend_coral.values import Scope, ValueWriter
from fortlift.diagnostics import Position
from fortlift.hostcode.citations import cited
from fortlift.ops import READS, Op, Type, identity
from fortlift.tensor.graph import Axis, Carry, Node, walk


def function(name: str, kernel: Kernel, lanes: Lanes, contract: bool) -> list[str]:
    return [*head(name, kernel), *indented(_Body(kernel, lanes, contract).lines()), "}"]


@dataclass(frozen=True)
class _Total:
    """A running reduction. If it is `across` the lanes, each has a share until the end."""

    value: Value
    op: Op
    across: bool


class _Body(ValueWriter):
    def __init__(self, kernel: Kernel, lanes: Lanes, contract: bool) -> None:
        super().__init__(kernel, lanes, contract)
        self._totals: dict[int, _Total] = {}  # by the number of the store

    def lines(self) -> list[str]:
        if self._lanes.late_store:
            self._with_late_store()
        else:
            self._nest(0, len(self._graph.parallel), self._parallel_point)
        return self._scopes[0].lines

    def _loop(self, axis: Axis, inside: Callable[[], None]) -> list[str]:
        counter, extent, step = self._counters[axis], self._extents[axis], self._lanes.step(axis)
        scope = Scope()
        if axis is self._lanes.axis:
            length = self._even_length() or f"fl_least({extent} - {counter}, {step})"
            scope.lines.append(f"const size_t vl = {length};")
        self._scopes.append(scope)
        inside()
        self._scopes.pop()
        advance = f"{counter}++" if step == 1 else f"{counter} += {step}"
        lines = [f"for (int {counter} = 0; {counter} < {extent}; {advance}) {{", *indented(scope.lines), "}"]
        is_unrolled = self._lanes.unrolled and axis is self._loops[-1] and isinstance(extent, int)
        return ["#pragma unroll", *lines] if is_unrolled else lines

    def _even_length(self) -> int | None:
        """Of every vector, if they are all alike."""
        extent, width = self._extents[self._lanes.axis] if self._lanes.axis else 0, self._lanes.width
        return min(extent, width) if isinstance(extent, int) and (extent % width == 0 or extent < width) else None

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
            self._add_loop(depth, lambda: self._nest(depth + 1, end, point, totals))
        for number, store in own:
            total = self._totals.pop(number)
            args = [self._load(store.access), self._end_total(total)]
            result = Value(self._spell.apply(total.op, store.value.type, args), store.value.type, args[0].vector)
            self._write(store, result, None, result.vector)

    def _add_loop(self, depth: int, inside: Callable[[], None]) -> None:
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
            padded = self._loop(self._loops[depth], inside)
            lines = [f"if ({test}) {{", *indented(lines), "} else {", *indented(padded), "}"]
        self._scopes[-1].lines += lines

    def _with_late_store(self) -> None:
        """Loads and stores go in order, so a store that waited for its value would hold up the next loads."""
        (store,), lines = self._graph.stores, self._scopes[0].lines
        view, value = view_of(store.access), Value("", store.value.type, vector=True)
        result, place, count = (self._identifiers.fresh(f"waiting_{name}") for name in ("result", "place", "lanes"))
        lines.append(f"{self._spell.type(value)} {result} = {self._spell.anything(value.type)};")
        # The first store writes junk where the second will write. A test in the loop would cost registers, and the RTL
        # never completes a store of no elements.
        address, length = self._addresses[store.access].first, self._even_length()
        start = replace(address, terms=tuple(term for term in address.terms if not any(f.axes for f in term[0])))
        lines.append(f"{element_type(view)} *{place} = &{view.name}[{sum_text(start, lambda n: self._value(n).text)}];")
        lines.append(f"const size_t {count} = {length};" if length else f"size_t {count} = 1;")
        text = store_to(
            self._spell, view, f"*{place}", str(view.element_bytes), None, replace(value, text=result), None
        )
        flush = re.sub(r"\bvl\b", count, text).replace("&*", "")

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
            self._scopes[-1].lines += [cited(f"{result} = {text};", self._origins(store)), f"{place} = &{element};"]
            if not length:
                self._scopes[-1].lines.append(f"{count} = vl;")

        self._nest(0, len(self._loops), point)
        lines.append(flush)

    def _parallel_point(self) -> None:
        graph, depth = self._graph, len(self._graph.parallel)
        inner = [number for number, store in enumerate(graph.stores) if is_in_loop(store, graph)]
        later = inner if needs_two_passes(graph) else []  # these wait for a second pass, which knows the final values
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
            name, vector = name_of(carry), self._lanes.axis is not None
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
                self._accumulate(total, term_of(carry) or carry.next, carry.next.position)
            for carry, value in others.items():
                value = self._spell.spread(value) if running[carry].vector else value
                line = f"{running[carry].text} = {value.bare};"
                self._scopes[-1].lines.append(cited(line, self._citations.of_uses([carry.next])))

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
                self._accumulate(self._totals[number], store.value, store.position)
            else:
                guard = None if store.guard.detail is True else self._value(store.guard)
                self._write(store, self._value(store.value), guard, self._lanes.axis in store.axes)

    # Reductions

    def _begin_total(self, name: str, op: Op, type: Type, vector: bool, across: bool) -> _Total:
        nothing = Value(literal(identity(op, type), type), type, vector=False)
        if vector and not (across and type is Type.BOOL):
            nothing = self._spell.spread(nothing, str(self._lanes.width))
        return _Total(self._declare(nothing, f"{name}_so_far", constant=False), op, across)

    def _accumulate(self, total: _Total, term: Node, position: Position | None) -> None:
        depth = len(self._scopes) - 1
        if total.op is Op.ADD and self._is_private_product(term, depth) and self._is_vector(term) == total.value.vector:
            left, right = map(self._value, term.args)
            text = self._spell.multiply_add(left, right, total.value, keep_tail=total.across)
        elif total.across:
            text = self._spell.take_in(total.op, total.value, self._value(term))
        else:
            text = self._spell.apply(total.op, term.type, [total.value, self._value(term)])
        origins = self._citations.of_uses([term]).union(filter(None, [position]))
        self._scopes[-1].lines.append(cited(f"{total.value.text} = {replace(total.value, text=text).bare};", origins))

    def _end_total(self, total: _Total) -> Value:
        return self._spell.fold(total.op, total.value) if total.across and total.value.vector else total.value
