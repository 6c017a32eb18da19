"""What `compile` returns."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

from fortlift.api.process import Report
from fortlift.api.views import Level, LevelView, level_view, whole_view
from fortlift.diagnostics import FortliftError
from fortlift.explain.data import loop_data
from fortlift.explain.explanation import Explanation


class Built(Protocol):
    """Fortran sources or a model, ready to run."""

    @property
    def signatures(self) -> Mapping[str, str]:
        """By each routine's full name, which is MODULE.NAME for one in a module."""

    def call(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, Report]: ...

    def close(self) -> None: ...

    def explain(self) -> list[Explanation]: ...

    def emit(self, level: str) -> str: ...


class Compiled:
    """Compiled Fortran or StableHLO. Its routines are its attributes and items. Calling it calls its only routine."""

    def __init__(self, built: Built) -> None:
        self._built = built
        self._report: Report | None = None

    @property
    def report(self) -> dict[str, Any]:
        """What each loop did in the last call, with the keys of FORTLIFT_REPORT."""
        if self._report is None:
            raise FortliftError("there is no report, since nothing has been called yet or the last call failed")
        return self._report

    @property
    def loops(self) -> list[dict[str, Any]]:
        """The compiler's verdict on each loop, with the keys of `fortlift explain --json`."""
        return list(map(loop_data, self._explanations))

    def show(self, level: Level | None = None) -> LevelView:
        """One level of the compiler; or, without one, all that `fortlift explain` says."""
        if level is None:
            return whole_view(self._explanations)
        return level_view(level, self._explanations, self._built.emit)

    def close(self) -> None:
        """Ends the process that runs the Fortran. A later call starts afresh, without variables or device data."""
        self._built.close()

    @cached_property
    def _explanations(self) -> list[Explanation]:
        return self._built.explain()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[str]:
        """The routines' names, with their modules' only where they clash."""
        names = [name.rpartition(".")[2] for name in self._built.signatures]
        return (
            name if names.count(name) == 1 else full for name, full in zip(names, self._built.signatures, strict=True)
        )

    def __getitem__(self, name: str) -> "CompiledRoutine":
        known, name = self._built.signatures, str(name)
        found = [full for full in known if full.lower() == name.lower()]
        found = found or [full for full in known if full.rpartition(".")[2] == name.lower()]
        if len(found) > 1:
            raise KeyError(f"'{name}' may be {' or '.join(found)}; use one of those as the key")
        if not found:
            raise KeyError(f"there is no routine '{name}'; the routines are {', '.join(self) or 'none'}")
        return CompiledRoutine(self, found[0])

    def __getattr__(self, name: str) -> "CompiledRoutine":
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as fault:
            raise AttributeError(*fault.args) from None

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if len(names := list(self)) != 1:
            raise FortliftError(f"say which routine to call: {', '.join(names) or 'but there is none'}")
        return self[names[0]](*args, **keywords)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self)]

    def __repr__(self) -> str:
        return "\n".join(self._built.signatures.values())


class CompiledRoutine:
    """A subroutine, a function, a main program or a model."""

    def __init__(self, owner: Compiled, name: str) -> None:
        self._owner, self._name = owner, name
        self.__doc__ = owner._built.signatures[name]

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        self._owner._report = None
        result, self._owner._report = self._owner._built.call(self._name, args, keywords)
        return result

    def __repr__(self) -> str:
        return str(self.__doc__)
