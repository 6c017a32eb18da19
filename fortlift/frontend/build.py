"""From the statements of a loop to its typed nest."""

from collections.abc import Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import Nest
from fortlift.frontend.scopes import Scope
from fortlift.frontend.sharing import Sharing
from fortlift.frontend.statements import Statement


def build_nest(statements: Sequence[Statement], scope: Scope, sharing: Sharing) -> Nest:
    """`statements` are one DO construct (see `Source.construct`) or one array statement, and `scope` is the first's."""
    raise KeepOnCpu("its statements are not understood")
