"""Calls into one compiled Fortran program, whose variables and device data last from call to call."""

import os
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any

from fortlift.api.arguments import Actual, BadCall, actuals
from fortlift.api.blocks import ArrayCopy, CallData
from fortlift.api.dispatch import entries
from fortlift.api.interfaces import Interface
from fortlift.api.process import Contents, Ended, Operand, Process, Report
from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.symbols import Symbol


class Session:
    def __init__(self, program: Path, interfaces: Sequence[Interface]) -> None:
        self._program = program
        self._numbers = {routine: number for number, routine in enumerate(entries(interfaces))}
        self._process: Process | None = None
        self._on_device: list[ArrayCopy] = []
        self._lock = threading.RLock()

    def call(self, routine: Interface, args: Sequence[object], keywords: Mapping[str, object]) -> tuple[Any, Report]:
        if routine.refusal:
            raise FortliftError(f"{routine.name} cannot be called from Python: {routine.refusal}", routine.position)
        try:
            if routine.keyword == "program":
                return None, self._run_program(args, keywords)
            with self._lock:
                return self._call(routine, args, keywords), self._running().report()
        except BadCall as fault:
            raise FortliftError(f"{routine.name}: {fault}", routine.position) from None
        except Ended as ending:
            raise FortliftError(f"{routine.name} {ending}", routine.position) from None
        except OSError as fault:
            raise FortliftError(f"cannot run {routine.name}: {fault}", routine.position) from None

    def close(self) -> None:
        with self._lock:
            if self._process:
                self._process.close()
            self._process, self._on_device = None, []

    def _running(self) -> Process:
        if self._process and self._process.owner != os.getpid():
            _warn("after a fork, the Fortran code starts afresh, without its variables and device data")
            self.close()
        if not self._process or not self._process.close.alive:
            self._process, self._on_device = Process(self._program), []
        return self._process

    def _run_program(self, args: Sequence[object], keywords: Mapping[str, object]) -> Report:
        if keywords:
            raise BadCall("a main program takes only the words of its command line")
        process = Process(self._program, [str(word) for word in args])
        try:
            process.finish()
            return process.report()
        finally:
            process.close()

    def _call(self, routine: Interface, args: Sequence[object], keywords: Mapping[str, object]) -> Any:
        process = self._running()
        present = actuals(routine, args, keywords, partial(self._variable, routine))
        exchange = CallData(self._on_device, list(present.values()))
        slots = [present.get(dummy.name) for dummy in routine.operands]
        operands = [exchange.operands[actual] if actual else Operand() for actual in slots]
        received = process.call(self._numbers[routine], exchange.sent, operands)
        try:
            exchange.write_back(received)
        finally:
            self._on_device = [block for block in exchange.blocks if block.address]
        for actual in present.values():
            if not actual.is_callers:
                self._drop(routine, actual, exchange, received)
        return _results(routine, present)

    def _drop(self, routine: Interface, actual: Actual, exchange: CallData, received: Sequence[Contents]) -> None:
        """An array that was made from Python's numbers ends with the call, and nothing in it is lost in silence."""
        dummy, block = actual.dummy, exchange.blocks[exchange.operands[actual].block]
        remedy = "pass a NumPy array" if dummy.rank else f"pass numpy.array(value, '{dummy.dtype}')"
        if not dummy.is_written and exchange.changed(actual, received):
            _warn(f"{routine.name} changed {dummy.name}, which is lost; {remedy}, or declare its intent")
        if block.address and not (dummy.rank and dummy.is_written):
            self._on_device.remove(block)
            _warn(f"{routine.name} left {dummy.name} on the device, where later calls will not find it; {remedy}")

    def _variable(self, routine: Interface, symbol: Symbol) -> int:
        (reader,) = (each for each in routine.variables if (each.module, each.name) == (symbol.module, symbol.name))
        return int(self._call(reader, (), {}))


def _results(routine: Interface, present: Mapping[str, Actual]) -> Any:
    """The function's value, the scalars that are written, and the arrays that the caller left to us."""
    results = []
    for dummy in routine.operands:
        actual = present.get(dummy.name)
        if dummy.is_written and not dummy.rank:
            results.append(actual.array.item() if actual else None)
        elif dummy.is_written and actual and not actual.is_callers:
            results.append(actual.array)
    return tuple(results) if len(results) > 1 else results[0] if results else None


def _warn(text: str) -> None:
    """Warns at the caller's line."""
    ours = takewhile(lambda step: step[0].f_globals.get("__package__") == __package__, walk_stack(sys._getframe()))
    warnings.warn(text, RuntimeWarning, stacklevel=len(list(ours)) + 1)
