from pathlib import Path

import pytest

import fortlift

ROUTINES = Path(__file__).with_name("routines.f90")


@pytest.fixture(scope="session")
def built():
    return fortlift.compile(ROUTINES)


@pytest.fixture
def lib(built):
    """With a process of its own."""
    with built:
        yield built
