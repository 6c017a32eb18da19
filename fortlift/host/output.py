"""All that the rewriting of one file adds up to."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fortlift.diagnostics import Remark
from fortlift.encoding import encode
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, start_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.host import standards
from fortlift.host.bindings import interfaces
from fortlift.host.enclosing import Construct
from fortlift.host.interface import Placement, Rewritten
from fortlift.host.literals import string

_LONGEST_REASON = 1000  # characters, in the report
_HEADING = (Kind.HEADER, Kind.USE, Kind.IMPORT, Kind.IMPLICIT, Kind.INCLUDE)


class Output:
    def __init__(self, source: Source, options: Sequence[str], must_offload: bool) -> None:
        self.source, self.must_offload = source, must_offload
        self._options = options
        self.splicer = Splicer(source)
        self.remarks: list[Remark] = []
        self.placements: list[Placement] = []
        self.account: list[str] = []
        self.startup: list[str] = []  # extern "C" functions to call before the program starts
        self.shared: dict[Construct, list[str]] = defaultdict(list)  # the names that generated code adds to each
        self._aliases: dict[Scope, dict[Symbol, str]] = defaultdict(dict)
        self._calls: dict[Scope, list[str]] = defaultdict(list)
        self._loops: dict[Scope, dict[str, str]] = defaultdict(dict)
        self._checksums: dict[str, int] = defaultdict(int)
        for line, position in zip(source.lines, source.positions, strict=True):
            self._checksums[position.file] = zlib.crc32(encode(line), self._checksums[position.file])

    def calling(self, statement: Statement, lines: Iterable[str]) -> list[str]:
        """Notes lines that call the runtime, so that the statement's unit gets their interfaces."""
        lines = list(lines)
        self._calls[statement.scope.unit] += lines
        return lines

    def place(self, loop: Statement) -> str:
        """A loop's key in the report. Its file's checksum follows, which tells apart two files of one name, and then
        its routine and the options."""
        origin = (str(self._checksums[loop.position.file]), loop.scope.unit.name, *self._options)
        return f"{string(loop.position)}//{string(' '.join(origin))}"

    def counting(self, placement: Placement, every_thread: bool = False) -> str:
        """The call that enters a run on the CPU in the report."""
        reason = string(str(placement.reason)[:_LONGEST_REASON])
        return f"call fortlift_count({self.place(placement.first)}, {reason}, {int(every_thread)}_8)"

    def loop_name(self, statement: Statement, symbol: str) -> str:
        """The Fortran name of a device loop, in the statement's unit."""
        names = self._loops[statement.scope.unit]
        return names.setdefault(symbol, f"fortlift_loop_{len(names) + 1}")

    def alias(self, unit: Scope, symbol: Symbol) -> str:
        """A name in the unit for a module's public variable."""
        names = self._aliases[unit]
        return names.setdefault(symbol, f"fortlift_variable_{len(names) + 1}")

    def declare(self, unit: Scope, lines: Iterable[str]) -> None:
        """Puts declarations as early as any can stand, which is right in whatever order the unit's own come."""
        start = start_of(unit)
        heading = [each for each in unit.statements if each.kind in _HEADING and each.index < start.index]
        self.splicer.first_before(self.source.statements[heading[-1].index + 1 if heading else unit.first], lines)

    def finish(self) -> Rewritten:
        self._keep_the_standard()
        for unit, lines in self._calls.items():
            self.declare(unit, interfaces(lines, self._loops[unit], unit.is_pure))
        self._use_aliases()
        remarks = sorted(self.remarks, key=lambda remark: remark.position)
        placements = tuple(sorted(self.placements, key=lambda placement: placement.first.index))
        account = "".join(f"{line}\n" for line in self.account)
        text = self.splicer.text()
        keeps_data = any(f"fortlift_{routine}" in text for routine in ("begin_data", "enter_data", "declare"))
        return Rewritten(text, tuple(remarks), placements, account, self._startup_code(), keeps_data)

    def _use_aliases(self) -> None:
        for unit, names in self._aliases.items():
            for symbol, alias in names.items():
                own = f", {symbol.name}" if unit.lookup(symbol.name) is symbol else ""  # a renaming would hide it
                first = self.source.statements[unit.first + 1 if unit.header else unit.first]
                self.splicer.first_before(first, [f"use {symbol.scope.name}, only: {alias} => {symbol.name}{own}"])

    def _keep_the_standard(self) -> None:
        for use in standards.renaming_uses(self.source):
            self.splicer.replace(use, [use.text])
        for program, declarations, call in standards.library_options(self.source):
            self.splicer.first_before(start_of(program), [call])
            self.declare(program, declarations)
        for unit, externals in standards.externals(self.source).items():
            self.declare(unit, externals)

    def _startup_code(self) -> str | None:
        if not self.startup:
            return None
        names = list(dict.fromkeys(self.startup))
        declarations = "".join(f'extern "C" void {name}();\n' for name in names)
        calls = "".join(f"  {name}();\n" for name in names)
        return f"{declarations}\n[[gnu::constructor]] static void before_the_program() {{\n{calls}}}\n"
