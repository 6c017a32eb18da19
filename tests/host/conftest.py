import functools

import pytest

from tests.host import harness


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return harness.compile_runtime(tmp_path_factory.mktemp("runtime"))


@pytest.fixture
def build(tmp_path, runtime):
    return functools.partial(harness.build, tmp_path, runtime)
