"""`fortlift.compile`: tells files from text, and Fortran from StableHLO."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from fortlift.api.compiled import Compiled
from fortlift.api.fortran import BuiltFortran
from fortlift.api.models import load_model
from fortlift.api.passes import guarded
from fortlift.api.settings import Settings, as_words
from fortlift.api.stablehlo import BuiltModel
from fortlift.driver.command_line import Input
from fortlift.driver.messages import overheard
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.driver.request import names_a_model, read_command
from fortlift.frontend.stablehlo.reader import parse_module
from fortlift.lifting.stablehlo.lift import lift_module
from fortlift.progress import step
from fortlift.tensor.model import Model
from fortlift.tensor.passes.pipeline import Pass

Source = str | os.PathLike[str] | Model

_MLIR_FUNCTION = re.compile(r'^[^!\n]*\bfunc\.func(?:"\(|\s+(?:\w+\s+)?@)', re.MULTILINE)


def compile(
    source: Source,
    /,
    *more: str | os.PathLike[str],
    passes: Sequence[Pass | str] | None = None,
    flags: str | Sequence[str] = (),
    **settings: Unpack[Settings],
) -> Compiled:
    """Compiles Fortran or StableHLO, given as text or by the names of files, or a Model.

    `settings` are the options of the command line, as in `target="coral"` or `vectorize=False`. `flags` are further
    words of that line, such as "-O2 -DN=8". `passes` replaces the optimiser's list, and may hold passes of your own.
    """
    sources, words = [source, *more], as_words(flags, settings)
    if wrong := [each for each in sources if not isinstance(each, str | os.PathLike | Model)]:
        raise UsageError(f"a source is text, a path or a Model, not {type(wrong[0]).__name__}")

    def with_passes(options: Options) -> Options:
        return options if passes is None else replace(options, passes=guarded(passes))

    texts: dict[str, str] = {}
    with step("compiling"), overheard():
        if any(map(_is_model, sources)):
            if more:
                raise UsageError("a model is compiled on its own, without other sources")
            options = with_passes(_model_options(words))
            return Compiled(BuiltModel(_model(source, texts), options, texts))
        files = [word for each in sources for word in _as_input(each, texts).words]
        options, command = read_command([*files, *words])
        return Compiled(BuiltFortran(command, with_passes(options), texts))


def _is_text(source: Source) -> bool:
    """Either language can be written on one line, but not without a semicolon or a brace."""
    return isinstance(source, str) and (
        "\n" in source or (bool(re.search("[;{]", source)) and not os.path.exists(source))
    )


def _is_model(source: Source) -> bool:
    if isinstance(source, Model):
        return True
    return bool(_MLIR_FUNCTION.search(str(source))) if _is_text(source) else names_a_model([os.path.abspath(source)])


def _named(text: str, texts: dict[str, str]) -> str:
    """Adds text to `texts`, under a name that stands for a file's in messages and reports."""
    texts[name := f"<text{len(texts) + 1 if texts else ''}>"] = text
    return name


def _model(source: Source, texts: dict[str, str]) -> Model:
    if isinstance(source, Model):
        return source
    if _is_text(source):
        return lift_module(parse_module(str(source), _named(str(source), texts)))
    return load_model(source)


def _model_options(words: Sequence[str]) -> Options:
    options, others = read_options(words)
    if unknown := [word for word in others if word in words and word not in ("-ffast-math", "-fno-fast-math")]:
        raise UsageError(f"a model takes no {unknown[0]}")
    return options


def _as_input(source: Source, texts: dict[str, str]) -> Input:
    assert not isinstance(source, Model)
    if _is_text(source):
        return Input(_named(str(source), texts), "f95")
    path = os.fspath(source)
    return Input(os.path.join(os.curdir, path) if path.startswith(("-", "@")) else path)
