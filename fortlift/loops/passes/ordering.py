"""Puts each block's definitions in an order that keeps few values alive, and folds the small ones into their users."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Name, Statement, Statements
from fortlift.loops.walks import blocks, changed_by, is_definition, names_in, parts, substituted, uses, with_blocks
from fortlift.ops import Op

LARGEST_UNNAMED = 3  # operations and loads


def in_order_of_use(body: Statements, scalars_first: bool = False) -> Statements:
    """Each value comes just before the first statement that needs it, and one that none needs goes.

    With `scalars_first`, a block's running sums have all their scalars before the first vector is loaded. On a core
    that loads in order, a later scalar would wait for that vector, and hold up the instructions behind it.
    """
    done: list[Statement] = []
    waiting: dict[Name, ir.Let] = {}
    readers: dict[Name, list[Name]] = defaultdict(list)
    heights: dict[Name, int] = {}

    def define(names: Iterable[Name]) -> None:
        """The operand with the longest chain behind it goes first, so that no other is kept waiting for it."""
        pending = list(names)[::-1]
        while pending:
            let = waiting.get(pending[-1])
            if let and (missing := [name for name in names_in(let) if name in waiting]):
                pending.append(max(missing, key=heights.__getitem__))
            elif pending.pop() in waiting and let:
                done.append(waiting.pop(let.name))

    sums = [each for each in body if scalars_first and isinstance(each, ir.Put) and each.name.vector]
    scalars = [name for each in sums for name in names_in(each) if not name.vector]
    for statement in body:
        if is_definition(statement):
            waiting[statement.name] = statement
            heights[statement.name] = 1 + max((heights.get(name, 0) for name in names_in(statement)), default=0)
            for name in names_in(statement):
                readers[name].append(statement.name)
            continue
        statement = with_blocks(statement, lambda block: in_order_of_use(block, scalars_first))
        if sums and statement is sums[0]:
            define(scalars)
        define(sorted(uses([statement]), key=lambda name: -heights.get(name, 0)))
        changed = changed_by([statement])
        define(reader for name in list(readers) if name in changed for reader in readers.pop(name))
        done.append(statement)
    return tuple(done)


def without_unused(body: Statements) -> Statements:
    """Drops the definitions that nothing needs, and the loops and branches that are then empty."""
    needed: set[Name] = set()

    def kept(block: Statements) -> list[Statement]:
        done: list[Statement] = []
        for statement in reversed(block):
            statement = with_blocks(statement, kept)
            is_idle = blocks(statement) and not any(blocks(statement))
            if not is_idle and (not is_definition(statement) or statement.name in needed):
                needed.update(names_in(statement))
                done.append(statement)
        return done[::-1]

    return tuple(kept(body))


def inline(body: Statements) -> Statements:
    """A small value that only the next statement needs is written there. So the order of the work stays as it is."""
    return _inlined(body, uses(body))


def _inlined(body: Statements, counts: Counter[Name]) -> Statements:
    done: list[Statement] = []
    for statement in body:
        statement = with_blocks(statement, lambda block: _inlined(block, counts))
        while done and isinstance(statement, ir.Let | ir.Put | ir.Save) and is_definition(last := done[-1]):
            assert isinstance(last.name, ir.Local)
            assert last.value
            if last.name.named or counts[last.name] > 1 or last.name not in names_in(statement):
                break
            if _size(last) + _size(statement) > LARGEST_UNNAMED or _would_branch_round(last, statement):
                break
            # A load belongs to whichever statement uses it.
            origins = statement.origins | (last.origins if _size(last, loads=False) else frozenset())
            statement = replace(substituted(statement, {last.name: last.value}), origins=origins)
            done.pop()
        done.append(statement)
    return tuple(done)


def _would_branch_round(definition: ir.Let, user: Statement) -> bool:
    """C computes only one arm of a choice on a scalar, and the branch costs more than the load that it saves."""
    choices = (part for part in parts(user) if isinstance(part, ir.Compute) and part.op is Op.SELECT)
    arms = (arm for choice in choices if not choice.args[0].vector for arm in choice.args[1:])
    return isinstance(definition.value, ir.Load) and definition.name in arms


def _size(statement: Statement, loads: bool = True) -> int:
    kinds = (ir.Compute, ir.MultiplyAdd, ir.Fold, ir.Invoke, *([ir.Load] if loads else []))
    return sum(isinstance(part, kinds) for part in parts(statement))
