"""The steps of a generated program. Each is drawn at random, and kept only if the oracle finds it valid."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from tests.fuzz.mapping.loops import Frame, Loop, Procedure, is_nameable
from tests.fuzz.mapping.memory import Action, Clause, Invalid, Item, Memory, Part, require
from tests.fuzz.mapping.regions import CONDITIONS, Region, directive
from tests.fuzz.mapping.variables import Array, Structure, Variable, filling, root_name

_TRIES = 12
_DEFERRED = "nowait depend(inout: token)"

ALIAS_OF_STRUCTURES = "structures"  # how the associate name of an array of structures starts


@dataclass
class Step:
    lines: list[str] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)

    def __add__(self, other: "Step") -> "Step":
        return Step(self.lines + other.lines, self.actions + other.actions, self.procedures + other.procedures)

    def between(self, before: list[str], after: list[str]) -> "Step":
        return replace(self, lines=[*before, *self.lines, *after])

    def after(self, memory: Memory) -> Memory:
        """The state that it leads to. Raises Invalid if there is none."""
        memory = memory.fork()
        for action in self.actions:
            action(memory)
        return memory


def draw_step(frame: Frame, memory: Memory) -> tuple[Step, Memory]:
    """An empty one, if no valid step turns up."""
    allowed = [(kind, weight) for kind, (weight, banned) in _KINDS.items() if not frame.within & set(banned.split())]
    (kind,) = frame.random.choices(*zip(*allowed, strict=True))
    for _ in range(2 if kind in (_data, _repeat, _tasks) else _TRIES):
        try:
            step = kind(frame, memory)
            return step, step.after(memory)
        except Invalid:
            continue
    return Step(), memory


def _sequence(frame: Frame, memory: Memory, kind: str, most: int) -> Step:
    frame, steps = replace(frame, within=frame.within | {kind}), Step()
    for _ in range(frame.random.randint((most + 1) // 2, most)):
        step, memory = draw_step(frame, memory)
        steps += step
    require(steps.lines)
    return steps


def _deferred(frame: Frame) -> str:
    return _DEFERRED * ("tasks" in frame.within)


def _as_step(region: Region, lines: list[str]) -> Step:
    return Step(lines, [region.run], [each for loop in region.loops for each in loop.procedures])


def _region(frame: Frame, memory: Memory) -> Step:
    region = Region(frame)
    return _as_step(region, region.lines(_deferred(frame)))


def _on_host(frame: Frame, memory: Memory) -> Step:
    loop = Loop(frame, frame.random.choice(("loop", "array", "element")), on_host=True)
    step = Step(loop.lines(), [lambda memory: loop.run(memory, lambda access: False)])
    if "tasks" in frame.within:
        # A region takes its firstprivate scalars when its task is made, and not when it runs.
        require(loop.target.array.shape)
        step = step.between(["!$omp task default(shared) private(i, j) depend(inout: token)"], ["!$omp end task"])
    return step


def _section(frame: Frame, array: Array, strided: bool) -> Array:
    random = frame.random

    def span(extent: int) -> slice:
        start = random.randint(0, extent // 3)
        return slice(start, random.randint(extent - extent // 3, extent), 2 if strided and frame.chance(0.4) else None)

    if len(array.shape) == 1:
        return array.section([span(array.shape[0])])
    rows, columns = array.shape
    choices = [[slice(None), span(columns)], [span(rows), random.randrange(columns)]]
    choices += [[random.randrange(rows), slice(None)], [span(rows), span(columns)]] * strided
    return array.section(random.choice(choices))


def _item(frame: Frame, strided: bool = False, present_in: Memory | None = None) -> Item:
    def wanted(each: Variable) -> bool:
        return is_nameable(each) and (not present_in or present_in.mapping[present_in.addresses(each.part)].any())

    variable = frame.pick(wanted)
    if frame.chance(0.4):
        variable = next(root for root in frame.roots if root.name == root_name(variable.name))
    if isinstance(variable, Array) and variable.shape and frame.chance(0.3):
        variable = _section(frame, variable, strided)
    item = variable.item
    return replace(item, text=frame.disguised(item.text)) if frame.chance(0.3) else item


def _items(frame: Frame, most: int) -> list[Item]:
    """Of different variables."""
    drawn = [_item(frame, strided=frame.chance(0.2)) for _ in range(frame.random.randint(1, most))]
    return list({root_name(item.text): item for item in drawn}.values())


def _standalone(frame: Frame, name: str, clauses: list[str], actions: list[Action]) -> Step:
    condition = frame.random.choice(CONDITIONS)
    return Step([directive(name, *clauses, condition, _deferred(frame))], actions * (condition != "if(no)"))


def _enter(frame: Frame, memory: Memory) -> Step:
    clauses = [
        Clause(frame.random.choice(("to", "to", "to", "alloc")), it, frame.chance(0.15)) for it in _items(frame, 3)
    ]
    actions = [lambda memory, clause=clause: memory.enter(clause) for clause in clauses]
    return _standalone(frame, "target enter data", list(map(str, clauses)), actions)


def _exit(frame: Frame, memory: Memory) -> Step:
    random = frame.random
    is_known = memory.entered and not frame.within & {"call", "block"} and frame.chance(0.9)
    item = random.choice(memory.entered) if is_known else _item(frame, present_in=memory if memory.entered else None)
    type = random.choice(("from", "from", "from", "release", "delete"))
    clause = Clause(type, item, type == "from" and frame.chance(0.2))
    return _standalone(frame, "target exit data", [str(clause)], [lambda memory: memory.exit(clause)])


def _update(frame: Frame, memory: Memory) -> Step:
    to_device = frame.chance(0.45)
    items = [_item(frame, True, memory if frame.chance(0.9) else None) for _ in range(frame.random.randint(1, 2))]
    items = list({item.text: item for item in items}.values())
    # Only sections of one array may share a variable, as the edges of a grid do.
    require(
        len({root_name(it.text) for it in items}) == len(items)
        or all(re.fullmatch(r"\w+\(.*,.*\)", it.text) for it in items)
    )
    clause = f"{'to' if to_device else 'from'}({', '.join(item.text for item in items)})"
    actions = [lambda memory, item=item: memory.update(item, to_device) for item in items]
    return _standalone(frame, "target update", [clause], actions)


def _data(frame: Frame, memory: Memory) -> Step:
    types = ("tofrom",) * 4 + ("to", "to", "from", "alloc")
    clauses = [Clause(frame.random.choice(types), item, frame.chance(0.1)) for item in _items(frame, 5)]
    condition = frame.random.choice(CONDITIONS)
    mapped = clauses * (condition != "if(no)")
    begin = Step(
        [directive("target data", *map(str, clauses), condition)], [lambda it: it.open.append(it.begin(mapped))]
    )
    body = _sequence(frame, begin.after(memory), "inner" if "data" in frame.within else "data", 4)
    end = Step(["!$omp end target data"], [lambda memory: memory.end(memory.open.pop())])
    try:
        (begin + body + end).after(memory)
    except Invalid:  # what would come back is not all defined
        items = [clause.item for clause in mapped if clause.type == "from"]
        require(items)
        line = f"!$omp target update to({', '.join(item.text for item in items)})"
        body = Step([line], [lambda memory, item=item: memory.update(item, True) for item in items]) + body
    # A BLOCK straight after the directive would be the whole construct.
    return begin + Step(["continue"] * (body.lines[0] == "block")) + body + end


def _swap(frame: Frame, memory: Memory) -> Step:
    twins = [root for root in frame.roots if root.name in ("b", "c")]
    require(len(twins) == 2)
    moves = (("b", "spare"), ("c", "b"), ("spare", "c"))
    form = "{1} => {0}" if twins[0].attribute == "pointer" else "call move_alloc({0}, {1})"
    return Step([form.format(*move) for move in moves], [lambda memory: memory.swap("b", "c")])


def _repeat(frame: Frame, memory: Memory) -> Step:
    body = _sequence(frame, memory, "repeat", 3)
    return replace(body.between(["do step = 1, 3"], ["end do"]), actions=body.actions * 3)


def _tasks(frame: Frame, memory: Memory) -> Step:
    """A chain of tasks, each of which depends on the one before."""
    body = _sequence(frame, memory, "tasks", 4)
    if frame.chance(0.3):
        return body.between([], ["!$omp taskwait"])
    head = directive("parallel num_threads(2)", _sharing(frame, body.lines))
    return body.between([head, "!$omp single"], ["!$omp end single", "!$omp end parallel"])


def _sharing(frame: Frame, lines: list[str]) -> str:
    """A DEFAULT clause, with what it makes necessary. It lists only what the text names."""
    default = frame.random.choice(("shared", "none", "private", "private", "firstprivate"))
    names = {root.name for root in frame.roots} | {"total", "token", "one", "two", "yes", "no"}
    words = set(re.findall(r"(?<![%\w])\w+", " ".join(lines)))
    shared = sorted((words & names) | set(re.findall(r"(via_\w+)%", " ".join(lines))))
    return f"default({default}) private(i, j)" + f" shared({', '.join(shared)})" * bool(shared and default != "shared")


def _columns(frame: Frame, memory: Memory) -> Step:
    """Several host threads each run a region on a column of their own."""
    region = Region(frame, "column")
    step = _as_step(region, region.lines())
    head = directive("parallel do num_threads(2)", _sharing(frame, step.lines))
    return step.between([head, f"do j = 1, {region.loops[0].m}"], ["end do"])


def _beside(frame: Frame, memory: Memory) -> Step:
    """One thread uses the host's copies while another's region runs."""
    naps = frame.chance(0.7)
    region, host = Region(frame, "loop", naps), _on_host(frame, memory)
    device = _as_step(region, region.lines())

    def run(memory: Memory) -> None:
        memory.host_used[:] = False
        region.run(memory)
        used, memory.host_used = memory.host_used, memory.host_used & False
        host.actions[0](memory)
        require(not (used & memory.host_used).any())

    lines = ["!$omp section", *device.lines, "!$omp section", *["call nap(1)"] * naps, *host.lines]
    head = directive("parallel sections num_threads(2)", _sharing(frame, lines))
    return Step([head, *lines, "!$omp end parallel sections"], [run], device.procedures)


def _actuals(frame: Frame) -> list[Variable]:
    """Parts of different variables, none of them `declare target`."""
    actuals = {}
    for _ in range(frame.random.randint(2, 4)):
        actual = frame.pick(lambda each: is_nameable(each) and not each.home and each.attribute != "assumed-size")
        if isinstance(actual, Array) and actual.shape and frame.chance(0.4):
            actual = _section(frame, actual, strided=True)
        actuals[root_name(actual.name)] = actual
    return list(actuals.values())


def _declared(frame: Frame) -> list[Variable]:
    return [root for root in frame.roots if root.home]


def _associate(frame: Frame, memory: Memory) -> Step:
    actuals = [each for each in _actuals(frame) if isinstance(each, Structure) or each.shape]
    require(actuals)
    stems = (ALIAS_OF_STRUCTURES if isinstance(each, Structure) and each.is_array else "alias" for each in actuals)
    names = [
        replace(each.renamed(each.name, f"{stem}{at}"), attribute="")
        for at, (each, stem) in enumerate(zip(actuals, stems, strict=True))
    ]
    body = _sequence(replace(frame, roots=(*names, *_declared(frame))), memory, "associate", 2)
    pairs = (f"{name.name} => {frame.disguised(each.name)}" for name, each in zip(names, actuals, strict=True))
    return body.between([f"associate ({', '.join(pairs)})"], ["end associate"])


def _dummy(frame: Frame, actual: Variable, name: str) -> tuple[Variable, str]:
    """As the routine sees it, and its declaration."""
    random, dummy = frame.random, replace(actual.renamed(actual.name, name), attribute="")
    if isinstance(actual, Structure):
        if actual.attribute and frame.chance(0.4):
            shape = "(:)" * actual.is_array
            return replace(
                dummy, attribute=actual.attribute
            ), f"type({actual.type}), {actual.attribute} :: {name}{shape}"
        shape = random.choice(("(:)", f"({len(actual.members)})")) * actual.is_array
        return dummy, f"{'type' if shape else random.choice(('type', 'class'))}({actual.type}) :: {name}{shape}"
    if not actual.shape:
        return dummy, f"{actual.type} :: {name}"
    deferred = ", ".join(":" * len(actual.shape))
    # These take no temporary, which would have another address.
    is_simple = actual.is_contiguous and not re.search(r":\S*:|\d, .*:", actual.name)
    pointers = (each.name for each in frame.variables if each.attribute == "pointer")
    styles = ["assumed", "assumed", "optional", *["explicit"] * 2 * is_simple, *filter(None, [actual.attribute])]
    style = random.choice(styles + ["contiguous"] * (is_simple and not actual.name.startswith(tuple(pointers))))
    if style == actual.attribute:
        return replace(dummy, attribute=style), f"{actual.type}, {style} :: {name}({deferred})"
    dummy = replace(dummy, lower=tuple(random.choice((1, 1, 0)) for _ in actual.shape))
    if style == "explicit" and len(actual.shape) == 1 and frame.chance(0.5):
        return replace(dummy, attribute="assumed-size"), f"{actual.type} :: {name}({dummy.lower[0]}:*)"
    shape = dummy.bounds if style == "explicit" else ", ".join(f"{low}:" for low in dummy.lower)
    attribute = f", {style}" * (style in ("optional", "contiguous"))
    return dummy, f"{actual.type}{attribute} :: {name}({shape})"


def _call(frame: Frame, memory: Memory, overlapping: tuple[Array, ...] = ()) -> Step:
    taken = {root_name(each.name) for each in overlapping}
    actuals = [*overlapping, *(each for each in _actuals(frame) if root_name(each.name) not in taken)]
    dummies, declarations = zip(*(_dummy(frame, each, f"x{at}") for at, each in enumerate(actuals)), strict=True)
    read_only = tuple(each.name for each in dummies[: len(overlapping)])
    inner = replace(frame, roots=(*dummies, *_declared(frame)), read_only=read_only)
    if overlapping:
        body = _region(inner, memory)
        require(all(f"map(to: {name}" in body.lines[0] for name in read_only))
    else:
        body = _sequence(inner, memory, "call", 3)
    name = f"helper{next(frame.numbers)}"
    lines = [f"subroutine {name}({', '.join(each.name for each in dummies)}, total)", *declarations]
    lines += [f"{frame.total.type} :: total", "integer :: i, j, step, token", *body.lines]
    internal = [line for where, each in body.procedures if where == "internal" for line in each]
    lines += ["contains"] * bool(internal) + internal + ["end subroutine"]
    others = [each for each in body.procedures if each[0] != "internal"]
    call = f"call {name}({', '.join(each.name for each in actuals)}, total)"
    return Step([call], body.actions, [*others, ("module", lines)])


def _internal(frame: Frame, memory: Memory) -> Step:
    """An internal procedure reaches the variables by host association."""
    body, name = _sequence(frame, memory, "internal", 2), f"inside{next(frame.numbers)}"
    lines = [f"subroutine {name}", "integer :: i, j, token", *body.lines, "end subroutine"]
    return Step([f"call {name}"], body.actions, [*body.procedures, ("internal", lines)])


def _block(frame: Frame, memory: Memory) -> Step:
    name, size = f"local{next(frame.numbers)}", frame.random.choice((9, 33))
    array = Array(name, frame.total.type, Part(name, np.arange(size)), (1,), None)

    def fill(memory: Memory) -> None:
        memory.allocate(name, size)
        memory.write(memory.addresses(array.part), np.stack([filling(size, 0)] * 2), on_device=False)

    declarations = [[f"{array.type} :: {name}({size}{more})"] for more in ("", " * one")]
    declarations.append([f"{array.type}, allocatable :: {name}(:)", f"allocate({name}({size}))"])
    begin = Step(["block", *frame.random.choice(declarations), f"call fill({name}, 0)"], [fill])
    roots = (array, *frame.random.sample(frame.roots, min(2, len(frame.roots))))
    inner = replace(frame, roots=tuple(dict.fromkeys([*roots, *_declared(frame)])))
    end = [f"deallocate({name})"] * ("allocatable" in begin.lines[1])  # -fno-automatic would keep it
    return begin + _sequence(inner, begin.after(memory), "block", 3) + Step([*end, "end block"])


def _overlap(frame: Frame, memory: Memory) -> Step:
    """One directive maps two sections of an array, such as a row and a column."""
    array = frame.pick(lambda each: isinstance(each, Array) and each.shape and is_nameable(each) and not each.home)
    return _call(frame, memory, (_section(frame, array, strided=True), _section(frame, array, strided=True)))


def _any_rank(frame: Frame, memory: Memory) -> Step:
    """A routine enters or updates an assumed-rank array."""
    array = frame.pick(lambda each: isinstance(each, Array) and is_nameable(each) and not each.home)
    choices: list[tuple[str, Action]] = [
        ("enter data map(to: x)", lambda memory: memory.enter(Clause("to", array.item))),
        ("exit data map(from: x)", lambda memory: memory.exit(Clause("from", array.item))),
        ("update from(x)", lambda memory: memory.update(array.item, to_device=False)),
    ]
    (text, action), name = frame.random.choice(choices), f"helper{next(frame.numbers)}"
    lines = [f"subroutine {name}(x)", f"{array.type} :: x({'..' if array.shape else ''})".removesuffix("()")]
    return Step(
        [f"call {name}({array.name})"], [action], [("module", [*lines, f"!$omp target {text}", "end subroutine"])]
    )


# How often each is drawn, and the steps that it may not stand in.
_KINDS: dict[Callable[[Frame, Memory], Step], tuple[float, str]] = {
    _region: (5, ""),
    _on_host: (4, ""),
    _update: (3, "associate"),
    _enter: (4, "associate repeat"),
    _exit: (2, "associate repeat"),
    _data: (3, "associate tasks inner"),
    _swap: (1.5, "associate tasks call"),
    _repeat: (0.7, "associate tasks repeat internal"),
    _internal: (0.8, "associate tasks internal block"),
    _block: (0.6, "associate tasks block"),
    _call: (2, "associate tasks call"),
    _overlap: (0.5, "associate tasks call"),
    _any_rank: (0.5, "associate tasks call repeat"),
    _associate: (0.7, "associate tasks"),
    _tasks: (0.7, "associate tasks"),
    _columns: (0.6, "associate tasks"),
    _beside: (0.8, "associate tasks"),
}
