import pytest

from tests.maths.harness import FastLibrary, Library


@pytest.fixture(scope="session")
def library(tmp_path_factory: pytest.TempPathFactory) -> Library:
    return Library(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="session")
def fast(tmp_path_factory: pytest.TempPathFactory) -> FastLibrary:
    return FastLibrary(tmp_path_factory.mktemp("fast"))
