"""`make test` must notice when a rename breaks `make test-quick`."""

import sys

from tests.support import ROOT, execute


def test_the_quick_subset_names_tests_that_exist(tmp_path):
    names = [ROOT / line for line in (ROOT / "tests" / "quick.txt").read_text().split()]
    execute(tmp_path, sys.executable, "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", *names).succeeded()
