"""Types, lists of integers and dense constants, from their text. A fault is a ValueError that says what is wrong."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.frontend.stablehlo.module import Element, TensorType

MOST_ELEMENTS = 2**31 - 1  # subscripts are 32-bit
MOST_DIMENSIONS = 15
LONGEST_LIST = 4 * MOST_DIMENSIONS

_ELEMENTS = {element.label: element for element in Element}
_REAL = re.compile(r"[-+]?(\d+\.?\d*([eE][-+]?\d+)?|inf|Infinity|nan|NaN)")
_HEX = re.compile(r"0x[0-9a-fA-F]+")


def shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."


def tensor_type(text: str) -> TensorType:
    match = re.fullmatch(r"tensor<\s*((?:(?:\d+|\?|\*)\s*x\s*)*)(.*?)\s*>", text, re.DOTALL)
    if not match:
        raise ValueError(f"expected a tensor type, found {shortened(text)}")
    if "?" in match[1] or "*" in match[1]:
        raise ValueError(f"{shortened(text)} has a dynamic shape; export the model with fixed shapes")
    if match[2] not in _ELEMENTS:
        raise ValueError(f"elements of type {shortened(match[2])} are not supported, only {', '.join(_ELEMENTS)}")
    shape = tuple(int(digits[:20]) for digits in re.findall(r"\d+", match[1]))
    if len(shape) > MOST_DIMENSIONS or math.prod(filter(None, shape)) > MOST_ELEMENTS:
        raise ValueError(f"{shortened(text)} has more than {MOST_DIMENSIONS} dimensions or {MOST_ELEMENTS} elements")
    return TensorType(shape, _ELEMENTS[match[2]])


def integers(text: str) -> tuple[int, ...]:
    """The numbers of `3 : i64`, `[[1, 2], [3, 4]]`, `array<i64: 1, 2>` or `dense<1> : tensor<2xi64>`, in order."""
    if text.startswith("dense<"):
        literal, _, spelled_type = text.rpartition(":")
        type = tensor_type(spelled_type.strip())
        if type.element.is_real or type.size > LONGEST_LIST:
            raise ValueError(f"expected a short list of integers, found {type}")
        values = [int(value) for value in np.broadcast_to(dense(literal.strip(), type), type.shape).flat]
    else:
        array = re.fullmatch(r"array<\s*\w+\s*:?(.*)>", text, re.DOTALL)
        words = re.findall(r"[^\s,\[\]]+", array[1] if array else re.sub(r":\s*u?i\d+$", "", text))
        values = [_integer(word, Element.I64) for word in words]
    if any(abs(value) > MOST_ELEMENTS for value in values):
        raise ValueError(f"{shortened(text)} is out of range")
    return tuple(values)


def real(text: str) -> float:
    """The number in `1.0e-03 : f32`."""
    return _real(text.partition(":")[0].strip(), Element.F32)


def dense(text: str, type: TensorType) -> NDArray[Any]:
    """The elements of `dense<...>`: of the type's shape, or of rank 0 if one value stands for all."""
    if not (text.startswith("dense<") and text.endswith(">")):
        raise ValueError(f"expected dense<...>, found {shortened(text)}; export the model with its weights in the text")
    body, element = text[len("dense<") : -1].strip(), type.element
    if body.startswith('"'):
        return _from_hex(body, type)
    if not body and not type.size:
        return np.zeros(type.shape, element.dtype)
    listed = body.startswith("[")
    if listed and not _has_shape(re.sub(r"[^\s,\[\]]+", "x", body), type.shape):
        raise ValueError(f"the values do not have the shape of {type}")
    words = re.findall(r"[^\s,\[\]]+", body) if listed else [body]
    with np.errstate(over="ignore"):
        values = np.array([(_real if element.is_real else _integer)(word, element) for word in words])
        values = (_to_bf16(values) if element is Element.BF16 else values).astype(element.dtype)
    return values.reshape(type.shape if listed else ())


def _has_shape(skeleton: str, shape: tuple[int, ...]) -> bool:
    expected = "x"
    for extent in reversed(shape):
        if extent * len(expected) > len(skeleton):
            return False
        expected = f"[{','.join([expected] * extent)}]"
    return "".join(skeleton.split()) == expected


def _integer(word: str, element: Element) -> int:
    if word in ("true", "false"):
        return int(word == "true")
    if not re.fullmatch(r"-?(\d{1,20}|0x[0-9a-fA-F]{1,16})", word):
        raise ValueError(f"expected an integer, found '{shortened(word)}'")
    value = int(word, 16 if "x" in word else 10)
    lowest, highest = element.limits
    if not lowest <= value < 1 << element.bits:
        raise ValueError(f"{word} does not fit {element.label}")
    # MLIR's integers have no sign, so 255 is the i8 that arithmetic takes as -1.
    return value - (1 << element.bits) if value > highest else value


def _real(word: str, element: Element) -> float:
    if _HEX.fullmatch(word) and int(word, 16) < 1 << element.bits:
        return float(_from_bytes(int(word, 16).to_bytes(element.bits // 8, "little"), element)[0])
    if not _REAL.fullmatch(word):
        raise ValueError(f"expected a number of type {element.label}, found '{shortened(word)}'")
    return float(word)


def _from_hex(quoted: str, type: TensorType) -> NDArray[Any]:
    if not _HEX.fullmatch(quoted[1:-1]) or len(quoted) % 2:
        raise ValueError("expected pairs of hexadecimal digits after 0x")
    data = bytes.fromhex(quoted[3:-1])
    width = max(type.element.bits // 8, 1)
    if type.element is Element.I1 and len(data) != type.size and len(data) == (type.size + 7) // 8:
        data = np.unpackbits(np.frombuffer(data, np.uint8), count=type.size, bitorder="little").tobytes()
    if len(data) not in (width, width * type.size):
        raise ValueError(f"the data has {len(data)} bytes, but {type} takes {width * type.size}")
    return _from_bytes(data, type.element).reshape(type.shape if len(data) > width else ())


def _from_bytes(data: bytes, element: Element) -> NDArray[Any]:
    if element is Element.BF16:
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    stored = np.uint8 if element is Element.I1 else np.dtype(element.dtype).newbyteorder("<")
    return np.frombuffer(data, stored).astype(element.dtype)


def _to_bf16(values: NDArray[Any]) -> NDArray[Any]:
    mantissa, exponent = np.frexp(values)
    rounded: NDArray[Any] = np.ldexp(np.rint(mantissa * 256), exponent - 8)
    return rounded
