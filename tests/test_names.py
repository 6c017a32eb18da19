"""A class's name says which class it is, in a search as in a traceback."""

import ast
from collections import defaultdict

from tests.support import ROOT


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in (ROOT / "fortlift").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path.relative_to(ROOT)))
    assert "Graph" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
