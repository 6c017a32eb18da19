"""What the report records of a run, and what `fortlift profile` makes of it."""

import json
from pathlib import Path

import pytest

from fortlift.devices import LAPTOP_CPU, PHOENIX
from fortlift.diagnostics import FortliftError
from tests.support import fortlift

N, BYTES = 20000, 4 * 20002
JSON = ("--json",)


def kept(name):
    """A report that another build wrote: an early release's, one through XRT, or one on Coral."""
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


def changed(text, loop):
    report = json.loads(text)
    report["loops"][0] |= loop
    return report


def test_the_report_has_sizes_routines_and_the_cpus_work(report_of):
    (loop,) = json.loads(report_of("none"))["loops"]
    assert (loop["routine"], loop["sizes"]) == ("smooth", [{"extents": [["i", N]], "runs": 8}])
    seconds = 8 * (LAPTOP_CPU.start_seconds + 8 * N / LAPTOP_CPU.bytes_per_second)
    assert loop["assumed_cpu"] == {
        "bytes": 8 * 8 * N,
        "arithmetic": 8 * N * LAPTOP_CPU.simple_cycles,
        "seconds": pytest.approx(seconds),
    }


def test_the_share_that_the_cpu_took_counts_on_neither_side(report_of, profile):
    whole, half, none = (profile(report_of("none", FORTLIFT_CPU_SHARE=x), options=JSON) for x in ("0", "0.5", "1"))
    assert half["assumed_cpu_seconds"] == pytest.approx(whole["assumed_cpu_seconds"] / 2, rel=0.01)
    assert none["expenses"] == []
    chains = json.loads(report_of("none", FORTLIFT_CPU_SHARE="1"))["chains"]
    assert any(array["loaded"] >= 4 * N for chain in chains for array in chain["arrays"])


def test_only_the_largest_sizes_are_kept_but_all_are_counted(report_of):
    (loop,) = json.loads(report_of("sizes"))["loops"]
    assert [size["extents"][0][1] for size in loop["sizes"]] == list(range(1200, 400, -100))
    assert loop["assumed_cpu"]["bytes"] == 8 * sum(range(100, 1300, 100))


def test_the_report_has_each_pass_under_the_names_that_were_mapped(report_of):
    report = json.loads(report_of("update"))
    (chain,) = report["chains"]
    assert (chain["loops"], chain["length"], chain["runs"]) == ([0], 2, 4)
    assert chain["ended_by"] == [{"cause": "update", "file": "habits.f90", "line": 56, "variable": "u", "count": 4}]
    arrays = {each["name"]: each for each in chain["arrays"]}
    assert arrays.keys() == {"u", "v"} and arrays["u"]["loaded"] >= 4 * 4 * N > 100 * arrays["v"]["loaded"]
    assert 0 < chain["cycles"] <= report["loops"][0]["chained"]["cycles"]


def test_the_report_counts_copies_and_those_that_bring_nothing_new(report_of):
    def copies(habit):
        entries = json.loads(report_of(habit))["copies"]
        return {(each["variable"], each["direction"]): (each["count"], each["unchanged"]) for each in entries}

    assert copies("maps") == {
        ("from", "to"): (4, 3),
        ("from", "from"): (4, 4),
        ("to", "to"): (4, 3),
        ("to", "from"): (4, 0),
    }
    assert copies("changes")["from", "to"] == (4, 0)
    report = json.loads(report_of("maps"))
    assert report["modelled_seconds"]["copies"] == 16 * BYTES / PHOENIX.host.copy
    assert sum(each["bytes"] for each in report["copies"]) == 16 * BYTES


@pytest.mark.parametrize("habit", ["none", "maps", "update", "reduction", "cpu"])
def test_the_total_is_the_reports_and_the_expenses_are_within_it(report_of, profile, habit):
    seconds = json.loads(report_of(habit))["modelled_seconds"]
    found = profile(report_of(habit), options=JSON)
    assert found["total"] == seconds["total"] and found["modelled_seconds"] == seconds
    amounts = [each["amount"] for each in found["expenses"]]
    assert amounts == sorted(amounts, reverse=True)
    assert 0.8 < (sum(amounts) + found["once_seconds"] + seconds["flushes"]) / seconds["total"] < 1 + 1e-9


@pytest.mark.parametrize(
    ("habit", "change", "words"),
    [
        ("maps", "target_data", "`!$omp target data map(tofrom: from, to)`"),
        ("changes", "target_data", "It does seem to change from."),
        ("update", "rarer_update", "If the host reads u only in some steps, copy it at habits.f90:56"),
        ("clock", "rarer_clock", "Read the clock before and after"),
        ("reduction", "rarer_reduction", "later loops need the result of habits.f90:17"),
        ("region", "own_regions", "Give each loop of the region at habits.f90:62"),
        ("cpu", "offload", "Offload a region on the CPU at habits.f90:24"),
    ],
)
def test_the_first_advice_names_the_habit(report_of, profile, habit, change, words):
    first = profile(report_of(habit), options=JSON)["expenses"][0]
    assert first["change"] == change and words in first["advice"]
    assert first["advice"] in profile(report_of(habit))


def test_no_habit_is_blamed_on_a_program_without_one(report_of, profile):
    (only,) = profile(report_of("none"), options=JSON)["expenses"]
    assert (only["kind"], only["routines"]) == ("chain", ["smooth"]) and only["change"] in (None, "fast_math")
    assert "seem to change" not in profile(report_of("maps"))


def test_an_update_of_values_that_are_there_is_pointed_out(report_of, profile):
    assert "4 of the 4 copies of spare at habits.f90:57 brought nothing new" in profile(report_of("needless"))


def test_loops_on_the_cpu_are_listed_with_their_reasons(report_of, profile):
    (loop,) = profile(report_of("cpu"), options=JSON)["on_host"]
    assert (loop["routine"], loop["runs"]) == ("accumulate", 4) and loop["reason"] in profile(report_of("cpu"))


LONG = {"cycles": 10**9, "modelled_seconds": {"kernels": 10**9 / PHOENIX.rates.hertz}, "alone": []}
LONG |= {"assumed_cpu": {"arithmetic": 4 * 10**9}}


@pytest.mark.parametrize(
    ("loop", "limit", "change"),
    [
        (LONG, "arithmetic", "fast_math"),
        (LONG | {"options": ["-ffast-math"]}, "arithmetic", None),
        (LONG | {"options": ["-ffp-contract=off"]}, "arithmetic", "contract"),
        (LONG | {"options": ["--real8=emulate"], "real8": True}, "arithmetic", "real4"),
        (LONG | {"options": ["--no-vectorize"], "vectorized": False}, "scalar", "options"),
        (LONG | {"assumed_cpu": {"arithmetic": 0}}, "pieces", None),
        (LONG | {"bytes_in": 14 * 10**9}, "memory", None),
        ({"modelled_seconds": {"staging": 1}, "staged": "to"}, "staging", "direct_access"),
        ({"modelled_seconds": {"reconfigurations": 1}}, "reconfigurations", "fast_math"),
        ({"modelled_seconds": {"launches": 1}, "alone": []}, "launches", None),
    ],
)
def test_advice_follows_the_limit_and_the_options(report_of, profile, loop, limit, change):
    report = changed(report_of("maps"), loop | {"chained": {}}) | {"chains": []}
    first = profile(report, options=JSON)["expenses"][0]
    assert (first["kind"], first["limit"], first["change"]) == ("loop", limit, change)


def test_a_loop_of_many_designs_is_blamed_alone(report_of, profile):
    loop = {"modelled_seconds": {"reconfigurations": 1}, "options": ["-ffast-math"], "chained": {}}
    loop |= {"runs": 2, "reconfigurations": 80, "sizes": [{"extents": [["i", 16], *[["k", 137]] * 8], "runs": 2}]}
    text = " ".join(profile(changed(report_of("maps"), loop) | {"chains": []}).split())
    assert "2 runs of 9 loops with up to 137 iterations" in text
    assert "fills several designs, so a run changes design 40 times" in text


def test_a_chain_far_over_its_estimate_has_met_rare_values(report_of, profile):
    report = json.loads(report_of("none"))
    for chain in report["chains"]:
        chain |= {"cycles": 12 * chain["estimated_cycles"], "modelled_seconds": {"kernels": 1}}
    (only,) = profile(report, options=JSON)["expenses"]
    assert (only["limit"], only["change"]) == ("careful", "rare_values") and "12 times" in only["advice"]


def test_ranks_are_added_up_and_compared(report_of, profile):
    one, other = (profile(report_of(habit), options=JSON) for habit in ("none", "update"))
    both = profile(report_of("none"), report_of("update"), options=JSON)
    assert [rank["total"] for rank in both["ranks"]] == [one["total"], other["total"]]
    assert both["total"] == pytest.approx(one["total"] + other["total"])
    (chain,) = [each for each in both["expenses"] if each["kind"] == "chain"]
    assert chain["loops"][0]["runs"] == 16
    text = profile(report_of("none"), report_of("update"))
    assert "summed over 2 ranks" in text and text.index("report.1.json") < text.index("report.0.json")


def test_what_each_rank_does_once_is_no_habit(report_of, profile):
    (only,) = profile(*[report_of("none")] * 8, options=JSON)["expenses"]
    assert only["change"] == profile(report_of("none"), options=JSON)["expenses"][0]["change"]


def test_reports_of_different_runs_are_refused(profile):
    with pytest.raises(FortliftError, match="not ranks of one run: one is of a simulator and one of a chip"):
        profile(kept("coral"), kept("chip"))


def test_an_early_report_gets_its_times_from_its_counters(profile):
    report, rates = kept("early"), PHOENIX.rates
    cycles = sum(loop["cycles"] + loop["launches"] * rates.launch for loop in report["loops"]) + rates.reconfiguration
    found = profile(report, options=JSON)
    assert found["total"] == pytest.approx(cycles / rates.hertz) and found["assumed_cpu_seconds"] is None
    assert [each["places"][0]["line"] for each in found["expenses"]] == [18, 24, 34]
    assert [each["change"] for each in found["expenses"]] == ["rebuild", "rebuild", None]
    assert "leave out copies and flushes" in profile(report)


def test_a_chips_report_is_ranked_by_the_cpus_work(profile):
    report = kept("chip")
    found = profile(report, options=JSON)
    assert found["modelled_seconds"] is None and found["total"] == pytest.approx(report["assumed_cpu"]["seconds"])
    assert sum(each["share"] for each in found["expenses"]) == pytest.approx(1)
    assert (found["expenses"][0]["limit"], found["expenses"][0]["change"]) == ("reconfigurations", "same_options")
    assert "on a real Phoenix" in profile(report)


def test_corals_report_is_ranked_by_cycles(profile):
    report = kept("coral")
    found = profile(report, options=JSON)
    assert (found["measure"], found["total"]) == ("modelled cycles", report["loops"][0]["cycles"])
    assert f"{found['total']:,} modelled cycles on Coral" in profile(report) and "assumed CPU" not in profile(report)


def test_a_run_without_loops_says_so(profile):
    assert profile(kept("early") | {"loops": [], "reconfigurations": 0}).startswith("No loop ran on the device.")


def test_long_lists_are_cut_unless_all_is_asked_for(profile):
    report = kept("early")
    report["loops"] = [report["loops"][0] | {"line": line} for line in range(1, 13)]
    assert "`--all` shows 2 more expenses" in profile(report) and "12. loop" in profile(report, options=["--all"])


def test_a_folder_of_all_the_sources_is_named_once(report_of, profile):
    text = profile(report_of("cpu").replace("habits.f90", "/home/me/model/habits.f90"))
    assert text.count("/home/me/model/") == 1 and " chain of habits.f90:8 " in text


def test_the_users_text_stays_text(report_of, profile):
    report = changed(report_of("none"), {"file": "[bold]{at}:x:\x1b[2J\u202e\ud800.f90", "routine": "[/red]"})
    assert "[bold]{at}:x:\ufffd[2J\ufffd\ufffd.f90:8 in [/red]" in profile(report)
    assert profile(report, options=JSON)["expenses"][0]["places"][0]["file"] == report["loops"][0]["file"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "it is empty"),
        ("program p\nend\n", "this is no report; run the program with FORTLIFT_REPORT"),
        ('{"format": 1, "loops": [{"file": "a', "it is cut short"),
        ('{"format": 2}', "it has format 2"),
        ('{"format": 1, "loops": []}', "runtime is missing"),
        ('{"format": 1, "runtime": "sim", "loops": [3]}', r"loops\[0\] is not an object"),
        ('{"a": ' * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_report_is_an_error_that_says_why(profile, text, complaint):
    with pytest.raises(FortliftError, match=f"^report.0.json: .*{complaint}"):
        profile(text)


def test_a_damaged_value_is_an_error_or_does_no_harm(report_of, profile):
    def variants(value):
        for key in value.keys() if isinstance(value, dict) else range(len(value))[:1]:
            inner = variants(value[key]) if isinstance(value[key], dict | list) else ()
            for other in (None, 0, "x", *inner):
                variant = value.copy()
                variant[key] = other
                yield variant

    refused = 0
    for report in variants(json.loads(report_of("update"))):
        try:
            profile(report, options=JSON)
        except FortliftError:
            refused += 1
    assert refused > 100


def test_the_command_needs_reports_that_exist(tmp_path):
    missing, none = fortlift(tmp_path, "profile", "gone.json"), fortlift(tmp_path, "profile")
    assert (missing.status, missing.stderr) == (1, "fortlift: error: gone.json: No such file or directory\n")
    assert none.status == 2 and "FORTLIFT_REPORT=FILE" in none.stderr
