"""SKaiNET's fused forms, and the comments with which it records what it has taken out of the code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.stablehlo.module import Instruction

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//([^\n]*)')
_OMISSION = re.compile(r"unsupported op|no converter found|conversion failed|error processing node", re.IGNORECASE)


def fusion_comments(text: str, file: str) -> dict[int, str]:
    """What follows `// fused with`, by line. A comment that admits to a missing operation is an error."""
    found = {}
    for number, line in enumerate(text.split("\n"), 1):
        comments = [match[1].strip() for match in _STRING_OR_COMMENT.finditer(line) if match[1]] if "//" in line else []
        for comment in comments:
            if _OMISSION.match(comment):
                complaint = f"the exporter left an operation out, so the results would be wrong: // {comment[:100]}"
                raise FortliftError(complaint, Position(file, number))
            if comment.startswith("fused with"):
                found[number] = comment.removeprefix("fused with").strip()
    return found


def unfused(body: Sequence[Instruction], comments: Mapping[int, str]) -> list[Instruction]:
    """The same computation in standard operations. A convolution keeps its bias, which needs its layout."""
    steps: list[Instruction] = []
    defined_later = {name for instruction in body for name in instruction.results}
    waiting: list[Instruction] = []  # a comment may name a factor that is defined below it
    for instruction in body:
        defined_later -= set(instruction.results)
        first, *rest = _steps(instruction, comments.get(instruction.position.line))
        steps.append(first)
        waiting += rest
        steps += [step for step in waiting if defined_later.isdisjoint(step.operands)]
        waiting = [step for step in waiting if not defined_later.isdisjoint(step.operands)]
    return steps


def _steps(instruction: Instruction, comment: str | None) -> Iterator[Instruction]:
    attributes = dict(instruction.attributes)
    afterwards: list[str | None] = []  # a factor to multiply by, or None for a ReLU
    if instruction.name == "custom":
        kind = attributes.pop("fusion_type", "missing")
        instruction.expect(kind == '"fused_add_mul"', f'fusion_type is {kind}, and only "fused_add_mul" is known')
        instruction.expect(len(instruction.operands) == 3, "fused_add_mul takes 3 operands")
        afterwards.append(instruction.operands[2])
        types = instruction.operand_types and instruction.operand_types[:2]
        instruction = replace(instruction, name="add", operands=instruction.operands[:2], operand_types=types)
    if (activation := attributes.pop("fused_activation", None)) is not None:
        instruction.expect(activation == '"relu"', f'fused_activation is {activation}, and only "relu" is known')
        afterwards.append(None)
    if comment is not None:
        known = re.fullmatch(r"relu|multiply\s+(%[\w$.#-]+)", comment)
        if not known:
            raise instruction.error(f"the comment 'fused with {comment[:40]}' changes its meaning in an unknown way")
        afterwards.append(known[1])
    if not afterwards:
        yield instruction
        return
    instruction.expect(len(instruction.results) == 1, "only an operation with one result can be fused with another")
    result = instruction.results[0]
    names = [*(f"{result}'{number}" for number in range(len(afterwards))), result]
    yield replace(instruction, results=(names[0],), attributes=attributes)
    plain = replace(instruction, operand_types=None, attributes={}, regions=())
    for factor, before, after in zip(afterwards, names, names[1:], strict=False):
        other = factor or f"{before}'zero"
        if not factor:
            yield replace(plain, name="constant", results=(other,), operands=(), attributes={"value": "dense<0>"})
        yield replace(plain, name="multiply" if factor else "maximum", results=(after,), operands=(before, other))
