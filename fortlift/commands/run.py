"""`fortlift run`: builds a program in the cache, unless it is there, and becomes it."""

import os
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.executable import build
from fortlift.driver.options import Option
from fortlift.driver.request import names_a_model, read_request, split_arguments
from fortlift.driver.tools import become, raise_stack_limit

OWN_OPTIONS = (
    Option("--input", "A.npy", "for MODEL.mlir: its next input"),
    Option("--output", "R.npy", "for MODEL.mlir: the file for its next result"),
)


def main(words: Sequence[str]) -> int:
    ours, arguments = split_arguments(words)
    if names_a_model(ours):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # else NumPy starts a spinning thread on each core
        from fortlift.commands import models

        return models.run(words)
    request = read_request(ours)
    program = build(request)
    raise_stack_limit()
    become([Path(request.texts[0].file.path).stem, *arguments], program, os.environ)
