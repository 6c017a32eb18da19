"""`fortlift run` and `fortlift compile` on models, with the AIE simulator."""

import io

import numpy as np
import pytest

from fortlift import evaluate_model, load_model
from tests.stablehlo.cases import GROUPS, NHWC, body_of
from tests.stablehlo.modules import function, random_inputs
from tests.support import execute, fortlift, write
from tests.tensor.executors import check_with_mlir_opt

NETWORK = function(
    "1x6x6x2xf32 3x3x2x4xf32 5xi8",
    f"""%0 = s.convolution(%a, %b) {NHWC}, window = {{pad = [[1, 1], [1, 1]]}} {GROUPS.format(1, 1)} : <1x6x6x4xf32>
    %bias = s.constant dense<[0.5, -1.0, 2.0, 0.0]> : <4xf32>
    %1 = s.broadcast_in_dim %bias, dims = [3] : (<4xf32>) -> <1x6x6x4xf32>
    %2 = s.add %0, %1 {{fused_activation = "relu"}} : <1x6x6x4xf32>
    %low = s.constant dense<0xFF800000> : <f32>
    %3 = "s.reduce_window"(%2, %low) {{window_dimensions = array<i64: 1, 2, 2, 1>,
      window_strides = array<i64: 1, 2, 2, 1>}} {body_of("maximum")} : (<1x6x6x4xf32>, <f32>) -> <1x3x3x4xf32>
    %4 = s.reshape %3 : (<1x3x3x4xf32>) -> <36xf32>
    %5 = s.dot %4, %4 : (<36xf32>, <36xf32>) -> <f32>
    %6 = s.multiply %c, %c : <5xi8>
    %7 = s.compare LT, %6, %c : (<5xi8>, <5xi8>) -> <5xi1>
    %r:4 = s.optimization_barrier %4, %5, %6, %7 : <36xf32>, <f32>, <5xi8>, <5xi1>""",
    "36xf32 f32 5xi8 5xi1",
)
NEGATE = function("2x3xf32", "%r = s.negate %a : <2x3xf32>", "2x3xf32")


def npy(values: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def test_run_writes_each_result_and_reports_each_graph(tmp_path):
    model = load_model(write(tmp_path, "net.mlir", NETWORK))
    inputs = random_inputs(model)
    inputs[0][0, 0, 0, 0] = np.nan
    for number, values in enumerate(inputs):
        np.save(tmp_path / f"{number}.npy", np.asfortranarray(values).astype(values.dtype.newbyteorder(">")))
    words = [*(f"--input={number}.npy" for number in range(3)), *(f"--output={name}" for name in "pqrs")]
    result = fortlift(tmp_path, "run", "net.mlir", *words).succeeded()
    assert (result.stdout, result.stderr) == ("", "")
    for name, wanted in zip("pqrs", evaluate_model(model, inputs), strict=True):
        np.testing.assert_allclose(np.load(tmp_path / name), wanted, rtol=2e-5, atol=2e-5, strict=True)
    assert result.loop(5)["cycles"] > 0
    assert {(loop["file"], loop["device"], loop["host_runs"]) for loop in result.loops} == {("net.mlir", "aie", 0)}


def test_compile_writes_a_folder_that_builds(tmp_path):
    body = """%z = s.constant dense<0.0> : <f32>
    %r = s.reduce(%a init: %z) applies s.add across dimensions = [0] : (<40xf32>, <f32>) -> <f32>"""
    write(tmp_path, "2 b.mlir", function("40xf32", body, "f32"))
    fortlift(tmp_path, "compile", "2 b.mlir", "-o", "out").succeeded()
    execute(tmp_path / "out", "make", "--dry-run").succeeded()
    execute(tmp_path / "out", "make", "sim").succeeded()
    np.arange(40, dtype=np.float32).tofile(tmp_path / "in")
    execute(tmp_path, "out/program-sim", "in", "sum").succeeded()
    assert np.fromfile(tmp_path / "sum", np.float32).tolist() == [780]
    assert "cannot read exactly 160 bytes" in execute(tmp_path, "out/program-sim", "sum", "other").stderr


def test_the_tensor_level_is_valid_mlir_and_names_its_passes(tmp_path):
    write(tmp_path, "net.mlir", NETWORK)
    text = (
        fortlift(tmp_path, "compile", "net.mlir", "--emit", "tensor", "--passes", "default,no-fusion")
        .succeeded()
        .stdout
    )
    assert "// passes: constant-folding, dead-code-elimination\n" in text
    check_with_mlir_opt(text)
    check_with_mlir_opt(fortlift(tmp_path, "compile", "net.mlir", "--emit", "tensor").succeeded().stdout)


GOOD = npy(np.zeros((2, 3), np.float32))


@pytest.mark.parametrize(
    ("content", "words", "status", "complaint"),
    [
        (npy(np.zeros((3, 2), np.float32)), "", 1, "m.mlir:1: input 0 of @main is float32 of shape (2, 3), but a.npy"),
        (npy(np.zeros((2, 3))), "", 1, "a.npy holds float64"),
        (npy(np.zeros((2, 3), object)), "", 1, "a.npy holds object"),
        (GOOD[:-1], "", 1, "a.npy is damaged"),
        (GOOD[:20], "", 1, "a.npy is not a .npy file"),
        (GOOD, "--input a.npy", 1, "@main has 1 input, but 2 were given"),
        (GOOD, "--output s.npy", 1, "@main has 1 output, but 2 were given"),
        (GOOD, "b.npy", 2, "expected one model"),
        (GOOD, "--passes fuse", 2, "there is no pass 'fuse'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_wrong_file_is_an_error_that_leaves_nothing_behind(tmp_path, content, words, status, complaint):
    files = {write(tmp_path, "m.mlir", NEGATE), write(tmp_path, "a.npy", content)}
    result = fortlift(tmp_path, "run", "m.mlir", "--input", "a.npy", "--output", "r.npy", *words.split())
    assert (result.status, set(tmp_path.iterdir())) == (status, files)
    assert complaint in result.stderr


@pytest.mark.parametrize(("name", "line_end"), [("MODEL.MLIR", "\n"), ("model.mlir", "\r\n"), ("model.mlir", "\r")])
def test_any_line_end_closes_a_comment_and_the_suffix_has_any_case(tmp_path, name, line_end):
    lines = [
        "func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> { // of one operand",
        "%0 = stablehlo.add %a, %a : tensor<4xf32> // fused with relu",
        "return %0 : tensor<4xf32> }",
    ]
    path = write(tmp_path, name, line_end.join(lines).encode())
    (result,) = evaluate_model(load_model(path), [np.array([-1, 2, -3, 4], np.float32)])
    assert result.tolist() == [0, 4, 0, 8]
    assert "func.func" in fortlift(tmp_path, "compile", name, "--emit", "tensor").succeeded().stdout
