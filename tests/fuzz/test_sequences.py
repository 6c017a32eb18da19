"""A few sequences on one build's loops. `python -m tests.fuzz --kind sequences` runs thousands."""

from dataclasses import replace

import pytest

from tests.fuzz.sequences.runs import Pair
from tests.fuzz.sequences.steps import PER_BUILD, Step, generate

BUILD = 0
# Several of these update a narrow array in place, where one core must not store what another has still to load.
SCRIPTS = [generate(BUILD * PER_BUILD + number) for number in (0, 5, 6, 8, 14, 15, 17, 20, 24, 27, 34, 39, 52)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    pair = Pair(tmp_path_factory.mktemp("sequences"), BUILD, ())
    pair.built.succeeded()
    return pair


def launches(pair, script):
    result, fault = pair.run(script)
    assert fault is None, script.seed
    return sum(entry["launches"] for entry in result.loops)


def device_loops(script):
    return sum(bool(step.iterations) and not step.lines[-1].endswith("on_cpu") for step in script.steps)


def test_sequences_agree_with_gfortran_and_share_launches(pair):
    assert sum(launches(pair, each) for each in SCRIPTS) < sum(map(device_loops, SCRIPTS)) / 2


@pytest.mark.parametrize("share", ["0.4", "auto"])
def test_the_cpu_can_share_them(pair, share, monkeypatch):
    monkeypatch.setitem(pair.env, "FORTLIFT_CPU_SHARE", share)
    assert sum(launches(pair, each) for each in SCRIPTS[::2])


def test_a_clock_waits_for_the_loops_before_it(pair):
    script = SCRIPTS[0]
    timed = replace(script, steps=tuple(each for step in script.steps for each in (step, Step(("clock /",)))))
    assert launches(pair, script) < device_loops(script) <= launches(pair, timed)
