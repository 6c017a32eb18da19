"""The runtime flushes what the CPU has touched and no more, and the report adds up the time."""

from pathlib import Path

import pytest

from fortlift.devices import PHOENIX
from tests import support

SOURCE = Path(__file__).with_name("touches.f90")
ARRAY_BYTES = 4 * 20000
TOUCH = "_Z25fortlift_touch_beside_dmaPKclN8fortlift5TouchE"
FIND = "_Z24fortlift_find_beside_dmaPcRlN8fortlift5TouchE"

# The fault that the simulator must show: the runtime is not told of the CPU's reads (0), or of its writes (1).
FORGETFUL = f"""
#include <stdlib.h>
void __real_{TOUCH}(const char*, long, int);
char* __real_{FIND}(char*, long*, int);
static int is_told(int how) {{ return !getenv("FORGET") || atoi(getenv("FORGET")) != how; }}
void __wrap_{TOUCH}(const char* first, long bytes, int how) {{
  if (is_told(how)) __real_{TOUCH}(first, bytes, how);
}}
char* __wrap_{FIND}(char* first, long* bytes, int how) {{
  return is_told(how) ? __real_{FIND}(first, bytes, how) : first;
}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("touches")
    support.execute(folder, "gcc", "-c", support.write(folder, "forgetful.c", FORGETFUL)).succeeded()
    support.fortlift(
        folder, "fc", SOURCE, "forgetful.o", f"-Wl,--wrap={TOUCH},--wrap={FIND}", "-o", "touches"
    ).succeeded()
    return lambda steps, **env: support.execute(folder, "./touches", str(steps), env=env)


@pytest.mark.parametrize("env", [{}, {"FORTLIFT_CPU_SHARE": "0.4"}], ids=["alone", "split"])
def test_every_touch_of_the_cpu_is_flushed(run, env):
    result = run(3, **env).succeeded()
    assert result.stdout == "done\n"
    assert sum(loop["device"] == "aie" and not loop["host_runs"] for loop in result.loops) == 5


@pytest.mark.parametrize(
    ("forgotten", "case"),
    [
        ("0", "a time loop"),
        ("0", "a gather and a scatter"),
        ("0", "an element as a scalar"),
        ("1", "an update of a part"),
        ("1", "a region on the CPU"),
        ("1", "omp_target_memcpy"),
        ("1", "a device address"),
    ],
)
def test_the_simulator_shows_a_missing_flush(run, forgotten, case):
    assert f"wrong: {case}\n" in run(3, FORGET=forgotten).stdout


def test_data_that_stays_on_the_device_is_not_flushed(run):
    few, many = (run(steps).report["modelled_seconds"] for steps in (3, 13))
    assert few["flushes"] > 0
    assert (many["flushes"] - few["flushes"]) * PHOENIX.host.flush < ARRAY_BYTES  # longer instruction streams
    assert many["copies"] == few["copies"] > 0


def test_the_modelled_seconds_add_up_and_repeat(run):
    report, rates = run(3).report, PHOENIX.rates
    assert report == run(3).report and report["chip"] == "phoenix"
    seconds, loops = dict(report["modelled_seconds"]), report["loops"]
    assert seconds.pop("total") == pytest.approx(sum(seconds.values()))
    load = rates.reconfiguration / rates.hertz
    wanted = {
        "kernels": sum(loop["cycles"] for loop in loops) / rates.hertz,
        "launches": sum(loop["launches"] for loop in loops) * rates.launch / rates.hertz,
        "reconfigurations": (sum(loop["reconfigurations"] for loop in loops) - 1) * load,
        "first_load": load,
        "staging": sum(loop["bytes_staged"] for loop in loops) / PHOENIX.host.staging,
    }
    assert seconds.keys() == {*wanted, "flushes", "copies"}
    for name, value in wanted.items():
        assert seconds[name] == pytest.approx(value)
        assert sum(loop["modelled_seconds"][name] for loop in loops) == pytest.approx(value)
