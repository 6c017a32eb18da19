"""Runs sound and broken designs through XRT. Every run here is under ASan and UBSan."""

import json
import re
import subprocess
from itertools import pairwise

import numpy as np
import pytest

from fortlift.devices import PHOENIX
from fortlift.diagnostics import FortliftError
from fortlift.driver.libraries import Support, simulator_library
from fortlift.simulator.aie.build import INCLUDE_DIRECTORY, Toolchain, build_designs, build_library
from fortlift.simulator.aie.configuration import build_configuration
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words
from tests.simulator.helpers import DESIGNS, HERE, edited

POISON = 0x7FDE7FDE
X = np.arange(4096, dtype=np.float32)
Y = X[::-1] * 2
XYZ = (X, Y, np.zeros(4096, np.float32))
FILL_X = "aiex.npu.dma_memcpy_nd(%hx[0, 0, 0, 0][1, 1, 1, 4096][0, 0, 0, 1]) {id = 0 : i64, metadata = @x} : memref<4096xf32>"  # noqa: E501
FILL_Y = FILL_X.replace("%hx", "%hy").replace("id = 0", "id = 1").replace("@x", "@y")
WAIT = "aiex.npu.dma_wait {symbol = @z}"


def calling(kernel):
    return ("@axpy", f"@{kernel}"), ("@axpy", f"@{kernel}")


def fill_x(offset, size, descriptor, token=False):
    text = FILL_X.replace("[0, 0, 0, 0][1, 1, 1, 4096]", f"[0, 0, 0, {offset}][1, 1, 1, {size}]")
    return text.replace("id = 0 : i64", f"id = {descriptor} : i64, issue_token = {str(token).lower()}") + "\n"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    directory = tmp_path_factory.mktemp("host")
    toolchain = Toolchain(sanitize=True)
    # Only the kernels that some design declares are linked in, so declare all that can stand in for axpy.
    others = re.findall(
        r"void (\w+)\(const \w+\* ?x?, const \w+\* ?y?, \w+\* ?z?, c", (HERE / "kernels.cc").read_text()
    )
    declarations = "".join(f"func.func private @{name}({', '.join(['memref<4xi32>'] * 4)})\n" for name in others[1:])
    designs = {name: DESIGNS / f"{name}.mlir" for name in ("array16", "pipeline", "window")}
    designs["single"] = edited(directory, "single", ("func.func", declarations + "func.func"))
    build_designs(designs, [HERE / "kernels.cc"], directory / "designs.o", toolchain=toolchain)
    subprocess.run(["ar", "rc", "designs.a", "designs.o"], cwd=directory, check=True)
    machine = simulator_library(Support(sanitize=True))
    command = ["g++", "-std=c++17", f"-I{INCLUDE_DIRECTORY}", HERE / "host.cc", "designs.a", machine, "-o", "host"]
    subprocess.run([*command, *toolchain.link_flags], cwd=directory, check=True)
    return directory / "host"


@pytest.fixture
def launch(host, tmp_path):
    """Gives the buffers and the usage, or with `fails` or `warns` the one line of complaint."""

    def run(
        name, *edits, buffers=XYZ, launches=1, fault="none", change_words=list, linked=False, fails=False, warns=False
    ):
        design = edited(tmp_path, name, *edits)
        (tmp_path / "xclbin").write_bytes(build_image(read_design(design)))
        np.array(instruction_words(design), np.uint32).tofile(tmp_path / "plain")
        np.array(change_words(instruction_words(design)), np.uint32).tofile(tmp_path / "words")
        files = [tmp_path / f"buffer{number}" for number in range(len(buffers))]
        for buffer, file in zip(buffers, files, strict=True):
            buffer.tofile(file)
        command = [host, "linked" if linked else "xclbin", "words", str(launches), fault, *files]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        if fails or warns:
            assert done.returncode == (1 if fails else 0)
            (line,) = done.stderr.splitlines()
            assert line.startswith("fortlift: simulator: ")
            return line
        assert (done.returncode, done.stderr) == (0, "")
        return [np.fromfile(f, b.dtype) for b, f in zip(buffers, files, strict=True)], json.loads(done.stdout)

    return run


def test_one_core_from_a_linked_image(launch):
    (_, _, z), usage = launch("single", linked=True, launches=3)
    np.testing.assert_array_equal(z, 2.5 * X + Y)
    assert usage | {"cycles": 0} == {
        "cycles": 0,
        "bytes_in": 3 * 2 * X.nbytes,
        "bytes_out": 3 * X.nbytes,
        "vector": 3 * 2 * X.size,
        "scalar": 0,
        "cores": 1,
        "overhead": PHOENIX.rates.reconfiguration + 3 * PHOENIX.rates.launch,
    }
    assert 3 * 4 * X.size < usage["cycles"] < 3 * 9 * X.size  # about 70 for 16 products, the words, and the tasks


def test_split_broadcast_join_and_strided_transfers(launch):
    data = np.arange(131072, dtype=np.float32)
    (result,), usage = launch("array16", buffers=[data])

    def window(offset, sizes, strides):
        return np.lib.stride_tricks.as_strided(data[offset:], sizes, [4 * stride for stride in strides]).ravel()

    expected = data.copy()
    for c in range(4):
        a = [
            window(2048 * c, [2048], [1]),
            window(8192 + 128 * c, [16, 128], [512, 1]),
            window(16384 + 32 * c, [4, 2, 16, 32], [16384, 4096, 128, 1]),
        ]
        expected[98304 + 8192 * c :][:8192] = np.concatenate(a) + window(90112 + 64 * c, [128, 64], [0, 1])
    np.testing.assert_array_equal(result, expected)
    assert usage["cores"] == 0xFFFF


def test_pipelines_through_shared_memory(launch):
    data = np.arange(66048, dtype=np.float32)
    (result,), usage = launch("pipeline", buffers=[data], launches=2)
    np.testing.assert_array_equal(result[32768:65536], 2 * (data[:32768] + np.tile(data[65536:65552], 2048)))
    assert usage["cores"] == 0xFFFF


def test_a_sliding_window_with_state_that_outlasts_a_launch(launch):
    data = np.arange(64, dtype=np.int32)
    (_, result), usage = launch("window", buffers=[data, np.zeros(48, np.int32)], launches=2)
    x = data.reshape(4, 4, 4).transpose(0, 2, 1).reshape(4, 16)
    expected = [x[i] + weight * x[i + 1] + 1000 * (3 + i) for i, weight in enumerate([2, 4, 1])]
    np.testing.assert_array_equal(result.reshape(3, 16), expected)
    assert usage["cores"] == 1 << 17


def test_scalar_arithmetic_is_counted_and_paid_for(launch):
    (_, _, z), scalar = launch("single", *calling("scalar_axpy"))
    np.testing.assert_array_equal(z, 2.5 * X + Y)
    assert (scalar["vector"], scalar["scalar"]) == (0, 2 * X.size)
    assert scalar["cycles"] > 10 * launch("single")[1]["cycles"]
    assert launch("single", *calling("scalar_polynomial"))[1]["scalar"] == 200 * X.size


@pytest.mark.parametrize(("kernel", "share"), [("half_scalar", 1 / 3), ("one_lane", 0), ("broadcast_operands", 1)])
def test_the_vector_share_is_that_of_the_data(launch, kernel, share):
    _, usage = launch("single", *calling(kernel))
    assert usage["vector"] / (usage["vector"] + usage["scalar"]) == pytest.approx(share)


def traced(launch, monkeypatch, path, **options):
    """The usage, and each track's slices in cycles."""
    monkeypatch.setenv("FORTLIFT_TRACE", "trace.json")
    _, usage = launch("single", **options)
    events = json.loads(path.read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    tracks = {name: [] for name in names.values()}
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["tid"]]].append((event["name"], 1800 * event["ts"], 1800 * (event["ts"] + event["dur"])))
    return usage, tracks


def test_the_trace_has_every_launch_core_and_channel(launch, monkeypatch, tmp_path):
    monkeypatch.setenv("PMI_RANK", "3")
    usage, tracks = traced(launch, monkeypatch, tmp_path / "trace.3.json", launches=2)
    assert len(tracks) == 2 + 1 + 6
    assert [name.split()[0] for name, _, _ in tracks["launches"]] == ["load", "launch", "run", "launch", "run"]
    assert tracks["launches"][-1][2] == pytest.approx(usage["cycles"] + usage["overhead"], abs=2)
    core = [name for name, _, _ in tracks["tile (0, 2) core"]]
    assert core.count("axpy") == 16
    assert "stall: no data in @x" in core
    for slices in tracks.values():
        assert all(end <= start + 0.01 for (_, _, end), (_, start, _) in pairwise(slices))


def test_the_trace_is_bounded(launch, monkeypatch, tmp_path):
    _, tracks = traced(launch, monkeypatch, tmp_path / "trace.json", launches=2500)
    assert "the trace is full" in tracks["launches"][-1][0]
    assert sum(map(len, tracks.values())) < 201_000


def test_integer_arithmetic_is_counted_and_tables_may_be_static(launch):
    x = np.arange(4096, dtype=np.int32)
    (_, _, z), usage = launch("single", *calling("scalar_integers"), buffers=[x, x, x])
    np.testing.assert_array_equal(z, x // np.tile([3, 5, 7, 11], 1024))
    assert usage["scalar"] >= x.size
    assert usage["cycles"] > 40 * x.size


def test_an_idle_core_does_not_count_and_its_output_is_poison(launch):
    (_, _, z), usage = launch("single", *calling("idle"))
    assert (usage["cores"], usage["vector"], usage["scalar"]) == (0, 0, 0)
    assert (z.view(np.uint32) == POISON).all()


def test_the_views_of_a_buffer_agree_only_where_synced(launch):
    (x, _, z), _ = launch("single", fault="half-in")
    np.testing.assert_array_equal(z[:2048], (2.5 * X + Y)[:2048])
    assert (x[2048:].view(np.uint32) == POISON).all()
    (_, _, z), _ = launch("single", fault="half-out")
    np.testing.assert_array_equal(z, np.where(X < 2048, 0, 2.5 * X + Y))


def test_the_host_reads_stale_data_until_it_fences_a_sync(launch):
    (_, _, z), _ = launch("single", fault="no-fence")
    assert not z.any()


def test_large_buffers_are_poisoned_too(launch):
    (x, _, _), _ = launch("single", buffers=[np.zeros(1_300_000, np.uint32), Y, Y], fault="half-in")
    np.testing.assert_array_equal(x, np.repeat([0, POISON], 650_000))


def test_transfers_may_share_an_object_and_reuse_a_descriptor_after_a_wait(launch):
    fills = fill_x(0, 100, 0, token=True) + "aiex.npu.dma_wait {symbol = @x}\n" + fill_x(100, 3996, 0)
    (_, _, z), _ = launch("single", (FILL_X, fills))
    np.testing.assert_array_equal(z, 2.5 * X + Y)


FOREVER = "scf.for %trip = %zero to %forever step %one {"
SOME_Y = FILL_Y.replace("4096]", "512]").replace("{", "{issue_token = true, ")
RELEASE_X = "aie.objectfifo.release @x(Consume, 1)"
BROKEN = {
    "no transfer": ([(FILL_Y, "")], r"\(0, 0\): deadlock.*\(0, 2\) waits for an object of @y.*no transfer queued"),
    "no release": ([("aie.objectfifo.release @z(Produce, 1)", "")], r"\(0, 0\): deadlock.*\(0, 2\) waits"),
    "wait too early": ([(FILL_Y, WAIT + FILL_Y)], r"\(0, 0\): deadlock"),
    "no token": ([(WAIT, WAIT.replace("@z", "@x"))], r"\(0, 0\): deadlock: MM2S channel 0"),
    "core ends": ([("4294967295", "7")], r"deadlock.*\(0, 2\) has reached aie.end"),
    "core spins": ([(FOREVER, FOREVER + "}" + FOREVER)], r"deadlock.*\(0, 2\) loops without"),
    "partial input": ([(FILL_X, fill_x(0, 4000, 0))], r"\(0, 0\): partial object: .*@x end 416 words .* \(0, 2\)"),
    "partial output": ([("[1, 1, 1, 4096]", "[1, 1, 1, 4000]")], r"\(0, 0\): partial object: .*@z"),
    "object left over": ([(FILL_X, fill_x(0, 4096, 0) + fill_x(0, 512, 3))], r"\(0, 2\): unbalanced FIFO.*@x"),
    "data left over": ([(FILL_X, fill_x(0, 4096, 0) + fill_x(0, 4096, 3))], r"\(0, 0\): unbalanced FIFO.*@x"),
    "no wait": ([(WAIT, "")], r"\(0, 0\): the launch ends without waiting"),
    "token left over": ([(FILL_X, fill_x(0, 4096, 0, token=True))], r"\(0, 0\): nothing waits for a token"),
    "descriptor in flight": ([("id = 1", "id = 0")], r"\(0, 0\): descriptor 0 is reused in flight"),
    "descriptor over by luck": (
        [(FILL_X, fill_x(0, 512, 0) + SOME_Y + WAIT.replace("@z", "@y") + fill_x(512, 3584, 0))],
        r"\(0, 0\): descriptor 0 is reused in flight",
    ),
    "five tasks": ([(FILL_X, "".join(fill_x(0, 512, 3 + i) for i in range(5)))], r"\(0, 0\): too many queued tasks"),
    "past the host buffer": ([(FILL_X, fill_x(1, 4096, 0))], r"\(0, 0\): out-of-bounds access: a transfer"),
    "released twice": ([(RELEASE_X, RELEASE_X * 2)], r"\(0, 2\): the core releases 1 objects of @x but holds 0"),
    "used after release": ([("func.call", RELEASE_X + " func.call")], r"\(0, 2\): .*@x after releasing it"),
    "parameter read at once": (
        [(FOREVER, FOREVER + "%n = memref.load %params[%one] : memref<4xi32>")],
        r"\(0, 2\): the core reads @params before anything has written it",
    ),
    "index too large": (
        [(RELEASE_X, "%n = memref.load %params[%forever] : memref<4xi32>")],
        r"\(0, 2\): out-of-bounds access: index",
    ),
    "misaligned": (calling("misaligned"), r"\(0, 2\): misaligned access: misaligned loads 64 bytes at byte 4 of @x"),
    "vector overrun": (calling("vector_overrun"), r"\(0, 2\): out-of-bounds access: .* stores 64 .* 2016 of @z"),
    "scalar overrun": (calling("scalar_overrun"), r"\(0, 2\): out-of-bounds access: .* loads 4 .* 2048 of @x"),
    "scalar underrun": (calling("scalar_underrun"), r"\(0, 2\): out-of-bounds access: .* -4 of @z"),
    "wild pointer": (calling("wild"), r"\(0, 2\): out-of-bounds access: .* outside its buffers"),
    "memcpy overrun": (calling("copy_overrun"), r"\(0, 2\): out-of-bounds access: .* stores 2048"),
}


HAZARDS = {
    "too long": (calling("slow"), r"launch too long: it takes 54\d{7} cycles.*watchdog"),
    "the API's unaligned load": (calling("unaligned_load"), r"\(0, 2\): misaligned .* 4 of @x.*load_unaligned_v"),
    "the API's unaligned store": (calling("unaligned_store"), r"\(0, 2\): misaligned .* 12 of @z.*store_unaligned_v"),
}


@pytest.mark.parametrize("case", HAZARDS)
def test_a_hazard_gets_one_warning(launch, case):
    edits, complaint = HAZARDS[case]
    assert re.search(f"warning: .*{complaint}", launch("single", *edits, warns=True))


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_design_is_named(launch, case):
    edits, complaint = BROKEN[case]
    assert re.search(complaint, launch("single", *edits, fails=True))


def test_a_cores_unsigned_arithmetic_is_unsigned_at_every_width(launch):
    """The core compares each result with the right one, and leaves a 1 in z if they are the same."""
    lines, cases = [], []
    for bits, kind in ((32, "i32"), (64, "i64"), (64, "index")):
        a, b = 2**bits - 9, 5
        results = {"divui": a // b, "remui": a % b, "shrui": a >> b, "minui": b, "maxui": a}
        results |= {"cmpi ult,": 0, "cmpi ule,": 0, "cmpi ugt,": 1, "cmpi uge,": 1, "cmpi slt,": 1}
        lines += [f"%a_{kind} = arith.constant -9 : {kind}", f"%b_{kind} = arith.constant 5 : {kind}"]
        for operation, result in results.items():
            n, given = len(cases), "i1" if operation.startswith("cmpi") else kind
            lines += [
                f"%r{n} = arith.{operation} %a_{kind}, %b_{kind} : {kind}",
                f"%want{n} = arith.constant {result} : {given}",
                f"%same{n} = arith.cmpi eq, %r{n}, %want{n} : {given}",
                f"%word{n} = arith.extui %same{n} : i1 to i32",
                f"%bits{n} = arith.bitcast %word{n} : i32 to f32",
                f"%at{n} = arith.constant {n} : index",
                f"memref.store %bits{n}, %v2[%at{n}] : memref<512xf32>",
            ]
            cases.append(f"{operation} {kind}")
    (_, _, z), _ = launch("single", (RELEASE_X, "\n".join([*lines, RELEASE_X])))
    assert [case for case, same in zip(cases, z.view(np.int32), strict=False) if same != 1] == []


def test_a_parameter_written_after_the_data_comes_too_late(launch):
    write = "aiex.npu.rtp_write(@params, 1, %scale) : i32"
    (_, _, z), _ = launch("single", (write, ""), (WAIT, write + "\n" + WAIT))
    assert np.isnan(z).all()


def replacing(old, new):
    return lambda words: [new if word == old else word for word in words]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"fault": "seven-contexts"}, "too many contexts"),
        ({"fault": "unsynced-words"}, "was its buffer synced"),
        ({"fault": "no-wait"}, "before waiting for the run"),
        ({"fault": "no-fence", "launches": 2}, "missing fence"),
        ({"buffers": XYZ * 2}, "too many buffers"),
        ({"buffers": XYZ[:2]}, "tile (0, 0): a transfer uses buffer 2"),
        ({"change_words": replacing(0x1D040, 0x1D200)}, "tile (0, 0): too many descriptors"),
        ({"change_words": replacing(0x1D044, 0x1D064)}, "tile (0, 0): the address of descriptor 2 was not patched"),
        ({"change_words": replacing(0x200804, 0x200810)}, "tile (0, 2): out-of-bounds access"),
        ({"change_words": replacing(0x1D204, 0x1D20C)}, "tile (0, 0): no FIFO from or to the host uses S2MM channel 1"),
        ({"change_words": replacing(0x1D040, 0x201D040)}, "tile (1, 0): the instruction stream addresses"),
        ({"change_words": replacing(0x81, 0x82)}, "unknown kind 0x82"),
        ({"change_words": replacing(0x30, 0x3000)}, "wrong length"),
        ({"change_words": lambda words: words[:-1]}, "the instruction stream says"),
    ],
)
def test_a_broken_host_is_named(launch, options, complaint):
    assert complaint in launch("single", fails=True, **options)


ENDS = ("constant 4294967295", "constant 8")  # after one launch
FIRST_VALUE = (": memref<4xi32>", ": memref<4xi32> = dense<7>")
CORE_CONTROL, PROGRAM, SWITCH, FIRST_LOCK, S2MM_CONTROL, S2MM_QUEUE = (
    0x32000,
    0x20000,
    0x3F000,
    0x1F000,
    0x1DE00,
    0x1DE04,
)


def offset_of(record):
    return record[2] & 0xFFFFF


def without(offset, value=None):
    return lambda records: [each for each in records if offset_of(each) != offset or value not in (None, each[4])]


@pytest.fixture
def reloading(tmp_path):
    """Makes a stream run, give the core the code of an edited design, and run again."""

    def make(*edits, change_records=list):
        (tmp_path / "next").mkdir()
        design = read_design(edited(tmp_path / "next", "single", ENDS, FIRST_VALUE, *edits))
        words, records = np.frombuffer(build_configuration(design), np.uint32)[4:].tolist(), []
        while words:
            size = words[{0: 5, 1: 3, 3: 6}[words[0]]] // 4
            records, words = [*records, words[:size]], words[size:]
        records = change_records(without(SWITCH)(records))

        def change(own):
            body = [*own[4:], *(word for record in records for word in record), *own[4:]]
            return [*own[:2], 2 * own[2] + len(records), 16 + 4 * len(body), *body]

        return change

    return make


def test_a_stream_gives_a_core_other_code_and_pays_for_its_whole_program_memory(launch, reloading):
    (_, _, z), usage = launch("single", ENDS, change_words=reloading(*calling("scalar_integers")))
    (_, _, expected), alone = launch("single", *calling("scalar_integers"))
    assert z.tobytes() == expected.tobytes() != (2.5 * X + Y).tobytes()
    program = PHOENIX.rates.block_write_kib * PHOENIX.program_bytes // 1024
    assert program < usage["overhead"] - alone["overhead"] < 1.5 * program


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (without(CORE_CONTROL), "writes to 0x1DE10 while the core is enabled"),
        (without(CORE_CONTROL, 2), "no reset has followed its new code"),
        (without(CORE_CONTROL, 1), "a parameter is written before all the cores have their new code"),
        (without(PROGRAM), "enabled with its old code"),
        (without(S2MM_CONTROL), "before it has reset the tile's DMA channels"),
        (without(S2MM_CONTROL, 0), "held in reset"),
        (without(S2MM_QUEUE), "the DMA channel of @x is not started again"),
        (without(FIRST_LOCK, 2), "the locks of @x are not set to their first values"),
        (without(0x1D020), "the descriptors of @x do not go round its 2 objects"),
        (without(2048), "@params is not given its first value"),
        (lambda records: [*records[:-1], [0, 0, 2 << 20 | FIRST_LOCK, 0, 2, 24], records[-1]], "may have taken it"),
    ],
)
def test_a_load_that_leaves_old_state_behind_is_named(launch, reloading, change, complaint):
    line = launch("single", ENDS, change_words=reloading(change_records=change), fails=True)
    assert "tile (0, 2): " in line and complaint in line


def test_a_core_that_waits_for_a_lock_is_not_reset(launch, reloading):
    assert "stopped before it has reached aie.end" in launch("single", change_words=reloading(), fails=True)


def test_a_load_leaves_the_switches_alone(launch, reloading):
    def with_a_route(records):
        return [*records[:-1], [0, 0, 2 << 20 | SWITCH, 0, 1 << 31, 24], records[-1]]

    line = launch("single", ENDS, change_words=reloading(change_records=with_a_route), fails=True)
    assert "does not model this write to the register at 0x3F000" in line


def test_a_load_needs_the_same_wiring(launch, reloading):
    crossed = [(f"array<i32: {old}>", f"array<i32: {new} >") for old, new in ((0, 1), (1, 0))]
    assert "switches and memory tiles differ" in launch("single", ENDS, change_words=reloading(*crossed), fails=True)


def test_no_launch_counts_on_code_that_an_earlier_one_loaded(launch, reloading):
    change = reloading(("constant 8", "constant 16"))
    assert "counts on the code of" in launch("single", ENDS, change_words=change, fault="then-plain", fails=True)


@pytest.mark.parametrize(
    ("source", "missing"),
    [('extern "C" float sqrtf(float); extern "C" void axpy(float* x) { *x = sqrtf(*x); }', "sqrtf"), ("", "axpy")],
)
def test_kernels_link_without_libm(tmp_path, source, missing):
    (tmp_path / "kernels.cc").write_text(source)
    with pytest.raises(FortliftError, match=f"no kernel source defines {missing};"):
        build_designs({"single": DESIGNS / "single.mlir"}, [tmp_path / "kernels.cc"], tmp_path / "designs.o")
    assert not (tmp_path / "designs.o").exists()


def test_kernels_keep_no_static_state(tmp_path):
    (tmp_path / "kernels.cc").write_text('extern "C" void axpy(int* x) { static int calls; *x = ++calls; }')
    with pytest.raises(FortliftError, match="would share the static variable"):
        build_designs({"single": DESIGNS / "single.mlir"}, [tmp_path / "kernels.cc"], tmp_path / "designs.o")


def test_kernels_may_call_the_library(tmp_path):
    (tmp_path / "library.cc").write_text("float twice(float x) { return x + x; }")
    (tmp_path / "kernels.cc").write_text('float twice(float); extern "C" void axpy(float* x) { *x = twice(*x); }')
    build_library([tmp_path / "library.cc"], tmp_path / "library.o")
    arguments = ({"single": DESIGNS / "single.mlir"}, [tmp_path / "kernels.cc"], tmp_path / "designs.o")
    with pytest.raises(FortliftError, match="twice"):
        build_designs(*arguments)
    build_designs(*arguments, library=tmp_path / "library.o")
    assert (tmp_path / "designs.o").exists()
