"""A target region: its loops, and clauses that map what they use in one of the ways that OpenMP allows."""

from dataclasses import replace

from tests.fuzz.mapping.loops import Access, Frame, Loop
from tests.fuzz.mapping.memory import Clause, Item, Memory, require
from tests.fuzz.mapping.variables import Array, Variable, root_name

_COMBINED = ("teams distribute parallel do", "teams distribute parallel do", "parallel do", "teams distribute")
CONDITIONS = ("",) * 10 + ("if(yes)", "if(no)")


class Region:
    """With `form` column, each of the host's threads runs it for one j. One that `naps` lasts a few milliseconds."""

    def __init__(self, frame: Frame, form: str = "", naps: bool = False) -> None:
        self._frame, random = frame, frame.random
        self._is_combined = bool(form) or frame.chance(0.55)
        self._nap = ("if (i == 1) call nap(3)",) * naps
        count = 1 if self._is_combined else random.choice((1, 1, 2, 3))
        forms = (
            [form or "loop"] if self._is_combined else random.choices(("loop", "array", "element"), (3, 1, 2), k=count)
        )
        self.loops = [Loop(frame, each) for each in forms]
        self.accesses = [access for loop in self.loops for access in loop.accesses]
        self._condition = random.choice(CONDITIONS)
        self._explicit: list[Clause] = []
        self._implicit: list[Clause] = []
        self._firstprivate: list[Variable] = []
        self._clauses = ["defaultmap(tofrom: scalar)"] * (not form and frame.chance(0.1))
        self._maps_scalars = bool(self._clauses)
        for root in frame.roots:
            if used := [each for each in self.accesses if root_name(each.array.name) == root.name and not each.by_name]:
                self._map(root, used)

    def _map(self, root: Variable, used: list[Access]) -> None:
        frame = self._frame
        targets = [loop.target for loop in self.loops if loop.target in used]
        types = (
            ("tofrom",) * 4 + ("to", "to", "from", "from", "alloc") if targets else ("to",) * 5 + ("tofrom", "alloc")
        )
        type, always = frame.random.choice(types), frame.chance(0.12)
        if root.name in frame.read_only:
            self._explicit.append(Clause("to", root.item))
        elif self.loops[0].form == "column":
            self._map_for_threads(root, used, targets, type)
        elif self._may_be_private(root) and frame.chance(0.08):
            self._clauses.append(f"firstprivate({root.name})")
            self._firstprivate += root.walk()
        elif (items := self._items(root, used)) is not None:
            self._explicit += [Clause(type, item, always) for item in items]
        elif isinstance(root, Array) and not (root.shape or root.home or root.attribute or self._maps_scalars):
            self._firstprivate.append(root)
        else:
            self._implicit.append(Clause("tofrom", root.item, may_shrink=isinstance(root, Array)))

    def _may_be_private(self, root: Variable) -> bool:
        """A deferred region would take its copy before the tasks that it waits for have run."""
        is_own = all(each.attribute not in ("pointer", "assumed-size") and not each.home for each in root.walk())
        is_dummy_structure = "call" in self._frame.within and not isinstance(root, Array)  # it may be polymorphic
        return is_own and not is_dummy_structure and not self._frame.within & {"tasks", "associate"}

    def _items(self, root: Variable, used: list[Access]) -> list[Item] | None:
        """None leaves it to the implicit rules."""
        frame = self._frame
        needs_components = any(each.array.attribute == "pointer" and each.array is not root for each in used)
        if root.attribute == "assumed-size":
            require("associate" not in frame.within)
        elif not needs_components and (frame.chance(0.35) or "associate" in frame.within):
            return None
        if not needs_components and (frame.chance(0.5) or not all(each.cover for each in used)):
            return [root.item]
        require(all(each.cover for each in used) and "associate" not in frame.within)
        arrays = list(dict.fromkeys(each.array for each in used))
        # The members of one structure that a directive lists must be reached by one subscript.
        require(len({each.name.partition("%")[0] for each in arrays}) == 1 or not any(a.part.alone for a in arrays))
        return [used[0].cover.item] if len(used) == 1 and frame.chance(0.6) else [each.item for each in arrays]

    def _map_for_threads(self, root: Variable, used: list[Access], targets: list[Access], type: str) -> None:
        """Each thread maps its own column of what it writes, and only reads the rest."""
        if not targets:
            require(all(each.array.attribute != "pointer" or each.array is root for each in used))
            return self._explicit.append(Clause("to", root.item))
        require(set(used) == set(targets) and targets[0].cover)
        name, _, column = targets[0].text.rpartition(", ")
        self._explicit.append(
            Clause(type, replace(targets[0].cover.item, text=f"{name.rpartition('(')[0]}(:, {column}"))
        )

    def lines(self, more: str = "") -> list[str]:
        frame, first = self._frame, self.loops[0]
        condition = self._condition.replace("(", "(target: ")
        clauses = [*map(str, self._explicit), *self._clauses, condition, more]
        if self._is_combined:
            collapse = "collapse(2)" * (first.m > 1 and first.form == "loop" and frame.chance(0.5))
            construct = frame.random.choice(_COMBINED)
            return [directive(f"target {construct}", collapse, first.reduction, *clauses), *first.lines(self._nap)]
        is_reduced = any(loop.reduction for loop in self.loops)
        clauses.append("map(tofrom: total)" * (is_reduced and bool(more or frame.chance(0.4))))
        lines = [directive("target", *clauses)]
        for loop in self.loops:
            inner = frame.random.choice(_COMBINED) if len(self.loops) == 1 else "parallel do"
            is_shared = loop.form == "loop" and (loop.reduction or frame.chance(0.7))
            lines += [directive(inner, loop.reduction)] * bool(is_shared) + loop.lines()
        return [*lines, "!$omp end target"]

    def run(self, memory: Memory) -> None:
        offloads = self._condition != "if(no)"
        held = memory.begin(self._explicit + self._implicit) if offloads else []
        kept = [(at := memory.addresses(each.part), memory.read(at, False)[0]) for each in self._firstprivate]
        for loop in self.loops:
            loop.run(memory, lambda access: offloads and access.array not in self._firstprivate)
        for at, value in kept:
            memory.host[at] = value
        memory.end(held)


def directive(name: str, *clauses: str) -> str:
    return " ".join(["!$omp", name, *filter(None, clauses)])
