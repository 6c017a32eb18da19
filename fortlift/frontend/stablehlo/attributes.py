"""Gathers an operation's attributes under their generic names, wherever its custom syntax puts them."""

import re
from collections.abc import Sequence

from fortlift.frontend.mlir import CLOSING, Group, Item, Operation, tokens

_GENERIC_NAMES = {
    "broadcast_in_dim": {"dims": "broadcast_dimensions"},
    "broadcast": {"sizes": "broadcast_sizes"},
    "transpose": {"dims": "permutation"},
    "reverse": {"dims": "dimensions"},
    "concatenate": {"dim": "dimension"},
    "get_dimension_size": {"dim": "dimension"},
    "iota": {"dim": "iota_dimension"},
    "dynamic_slice": {"sizes": "slice_sizes"},
    "pad": {"low": "edge_padding_low", "high": "edge_padding_high", "interior": "interior_padding"},
    "convolution": {
        "dim_numbers": "dimension_numbers",
        "stride": "window_strides",
        "pad": "padding",
        "lhs_dilate": "lhs_dilation",
        "rhs_dilate": "rhs_dilation",
        "reverse": "window_reversal",
    },
}
# These permit a result less exact than ours, or promise something that we do not rely on.
_HINTS = {"precision", "precision_config", "algorithm", "result_accuracy", "no_inline"}
_HINTS |= {"indices_are_sorted", "unique_indices", "is_stable"}


def spelled(items: Sequence[Item]) -> str:
    return " ".join(
        item if isinstance(item, str) else item.bracket + spelled(item.items) + CLOSING[item.bracket] for item in items
    )


def attributes_of(name: str, operation: Operation, head: Sequence[Item]) -> dict[str, str]:
    """`head` is what stands between the operation's name and its types."""
    pairs, bare = _pairs(head)
    found: dict[str, str] = {}
    for key, value in [*pairs, *operation.attributes.items(), *_positional(name, bare)]:
        text = spelled(value)
        if structure := re.fullmatch(r"#\w+\.(?:dot|gather|scatter)<(.*)>", text, re.DOTALL):
            fields = re.findall(r"(\w+)\s*=\s*(\[[^\]]*\]|[^\s,]+)", structure[1])
            if len(fields) != structure[1].count("="):
                raise ValueError(f"cannot read {key}")
            found.update(fields)
        elif key in ("batching_dims", "contracting_dims"):
            left, _, right = text.partition(" x ")
            role = key.removesuffix("_dims")
            found.update({f"lhs_{role}_dimensions": left, f"rhs_{role}_dimensions": right})
        elif key not in _HINTS and "." not in key and (text or key != "window"):  # a dotted one is a tool's own note
            found[_GENERIC_NAMES.get(name, {}).get(key, key)] = text
    return found


def _pairs(head: Sequence[Item]) -> tuple[list[tuple[str, Sequence[Item]]], list[Item]]:
    """Each `key = value`, and what else there is apart from operands and punctuation."""
    pairs: list[tuple[str, Sequence[Item]]] = []
    bare: list[Item] = []
    value = bare
    for item, following in zip(head, [*head[1:], None], strict=False):
        if following == "=" and isinstance(item, str):
            value = []
            pairs.append((item, value))
        elif item in (",", "<", ">"):
            value = bare
        elif item != "=" and not tokens([item], "%") and not _only_held_regions(item):
            value.append(item)
    return pairs, bare


def _only_held_regions(item: Item) -> bool:
    return isinstance(item, Group) and item.bracket == "(" and all(each == "," for each in item.items)


def _positional(name: str, bare: list[Item]) -> list[tuple[str, Sequence[Item]]]:
    match name, bare:
        case _, []:
            return []
        case "constant", [value]:
            return [("value", [value])]
        case "compare", [direction, *kind] if len(kind) < 2:
            return [("comparison_direction", [direction]), *(("compare_type", [each]) for each in kind)]
        case "call", [callee]:
            return [("callee", [callee])]
        case "custom_call", [target]:
            return [("call_target_name", [target])]
        case "composite", [label]:
            return [("name", [label])]
        case "reduce", ["across"]:
            return []
        case "reduce", ["applies", combiner, "across"]:
            return [("applies", [combiner])]
        case "slice", [Group("[") as ranges]:
            return _ranges(ranges)
    raise ValueError(f"did not expect '{spelled(bare)[:40]}'")


def _ranges(ranges: Group) -> list[tuple[str, Sequence[Item]]]:
    columns: tuple[list[Item], ...] = ([], [], [])
    for part in ranges.parts:
        if len(part) not in (3, 5) or any(colon != ":" for colon in part[1::2]):
            raise ValueError("expected start:limit or start:limit:stride")
        for column, number in zip(columns, [*part[::2], "1"], strict=False):
            column.append(number)
    return list(zip(("start_indices", "limit_indices", "strides"), columns, strict=True))
