"""All that the rewriting of one file adds up to."""

from collections import defaultdict
from collections.abc import Iterable

from fortlift.diagnostics import Remark
from fortlift.frontend.scopes import Scope
from fortlift.frontend.source import Source
from fortlift.frontend.statements import Kind, Statement
from fortlift.host.bindings import interfaces
from fortlift.host.interface import Placement, Rewritten
from fortlift.host.splice import Splicer

_DECLARATIVE = ("declare", "threadprivate", "requires")


class Output:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.splicer = Splicer(source)
        self.remarks: list[Remark] = []
        self.placements: list[Placement] = []
        self.account: list[str] = []
        self.startup: list[str] = []  # extern "C" functions to call before the program starts
        self._calls: dict[Scope, list[str]] = defaultdict(list)
        self._loops: dict[Scope, dict[str, str]] = defaultdict(dict)

    def calling(self, statement: Statement, lines: Iterable[str]) -> list[str]:
        """Notes lines that call the runtime, so that the statement's unit gets their interfaces."""
        lines = list(lines)
        self._calls[statement.scope.unit] += lines
        return lines

    def loop_name(self, statement: Statement, symbol: str) -> str:
        """The Fortran name of a device loop, in the statement's unit."""
        names = self._loops[statement.scope.unit]
        return names.setdefault(symbol, f"fortlift_loop_{len(names) + 1}")

    def start_of(self, unit: Scope) -> Statement:
        """The statement or directive with which a unit's execution part starts."""
        statements, index = self.source.statements, unit.first_executable.index
        while index > 0 and statements[index - 1].kind is Kind.DIRECTIVE:
            if statements[index - 1].code.startswith(_DECLARATIVE):
                break
            index -= 1
        return statements[index]

    def finish(self) -> Rewritten:
        for unit, lines in self._calls.items():
            self.splicer.first_before(self.start_of(unit), interfaces(lines, self._loops[unit]))
        remarks = sorted(self.remarks, key=lambda remark: remark.position)
        account = "".join(f"{line}\n" for line in self.account)
        return Rewritten(self.splicer.text(), tuple(remarks), tuple(self.placements), account, self._startup_code())

    def _startup_code(self) -> str | None:
        if not self.startup:
            return None
        names = list(dict.fromkeys(self.startup))
        declarations = "".join(f'extern "C" void {name}();\n' for name in names)
        calls = "".join(f"  {name}();\n" for name in names)
        return f"{declarations}\n[[gnu::constructor]] static void before_the_program() {{\n{calls}}}\n"
