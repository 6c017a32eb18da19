"""`fortlift run` and `fortlift compile`, when the file is a StableHLO module."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from fortlift.diagnostics import FortliftError
from fortlift.driver.models.arrays import check_count, check_input
from fortlift.driver.models.file import ModelFile
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.driver.outputs import replacing
from fortlift.ops import Values
from fortlift.progress import step
from fortlift.tensor.model import Model


def run(words: Sequence[str]) -> int:
    inputs, words = _repeated("--input", words)
    outputs, words = _repeated("--output", words)
    path, options = read_model_request(words)
    file = ModelFile(Path(path))
    model = file.interface()
    check_count(model, "input", len(model.inputs), len(inputs))
    check_count(model, "output", len(model.outputs), len(outputs))
    if len({os.path.realpath(each) for each in outputs}) < len(outputs):
        raise UsageError("two outputs go to one file")
    values = [_read_input(model, number, each) for number, each in enumerate(inputs)]
    with ExitStack() as cleanup:
        drafts = [cleanup.enter_context(replacing(Path(each))) for each in outputs]  # so a bad path costs no run
        results = file.run(values, options)
        for draft, result in zip(drafts, results, strict=True):
            with draft.open("wb") as stream:
                np.lib.format.write_array(stream, result)
    return 0


def compile(words: Sequence[str], level: str | None) -> int:
    from fortlift.driver.models.build import level_text, write_model  # a model from the cache runs without these

    folders, words = _repeated("-o", words)
    path, options = read_model_request(words)
    if not folders and not level:
        raise UsageError("compile needs -o DIR or --emit LEVEL")
    with step(f"compiling {path}"):
        model = ModelFile(Path(path)).optimized(options)
        text = level_text(level, model, options) if level else ""
        if folders:
            write_model(model, options, Path(folders[-1]))
    sys.stdout.buffer.write(os.fsencode(text))
    return 0


def _repeated(name: str, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The values of an option that may come several times, and the other words."""
    values, others, stream = [], [], iter(words)
    for word in stream:
        if word != name and not word.startswith(f"{name}="):
            others.append(word)
        elif value := word[len(name) + 1 :] if word != name else next(stream, ""):
            values.append(value)
        else:
            raise UsageError(f"{name} needs a path")
    return values, others


def read_model_request(words: Sequence[str]) -> tuple[str, Options]:
    options, others = read_options(words)
    # Flags for the Fortran compiler may stand in FORTLIFT_FLAGS, where they do no harm.
    others = [word for word in others if word in words and word not in ("-ffast-math", "-fno-fast-math")]
    if unknown := [word for word in others if word.startswith("-")]:
        raise UsageError(f"unknown option {unknown[0]}")
    if len(others) != 1:
        raise UsageError(f"expected one model, found {', '.join(others)}; each array needs its own --input or --output")
    return others[0], options


def _read_input(model: Model, number: int, path: str) -> Values:
    """The header is checked first, so that a damaged one cannot ask for any amount of memory."""
    npy = np.lib.format
    try:
        with open(path, "rb") as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, transposed, dtype = read_header(file)
            check_input(model, number, dtype, shape, path)
            data = file.read()
    except OSError as fault:
        raise FortliftError(f"cannot read {path}: {fault.strerror}") from None
    except FortliftError:
        raise
    except Exception:  # the header is a Python literal, which can be wrong in many ways
        raise FortliftError(f"{path} is not a .npy file, as numpy.save writes them") from None
    if len(data) != (size := dtype.itemsize * int(np.prod(shape))):
        raise FortliftError(f"{path} is damaged: it has {len(data)} bytes of data, and its header promises {size}")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if transposed else "C")
