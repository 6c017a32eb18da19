"""Looking at each level, as text and as a notebook does."""

import base64
import html
import json
import re
from xml.etree import ElementTree

import pytest

import fortlift
from fortlift import FortliftError
from tests.api.conftest import ROUTINES
from tests.support import fortlift as command
from tests.support import write

MODEL = """func.func @main(%a: tensor<64xf32>) -> tensor<64xf32> {
  %0 = stablehlo.tanh %a : tensor<64xf32> // <b>&
  return %0 : tensor<64xf32>
}
"""


def test_the_verdicts_and_the_text_are_those_of_the_commands(built, tmp_path):
    assert built.loops == json.loads(command(tmp_path, "explain", ROUTINES, "--json").stdout)["loops"]
    assert [loop["device"] for loop in built.loops] == ["aie", "aie", "host"]
    assert built.show("host").text == command(tmp_path, "compile", ROUTINES, "--emit", "host").stdout


@pytest.mark.parametrize(
    ("level", "words", "pictures"),
    [
        ("tensor", "func.func", 2),
        ("plan", "cores", 8),
        ("nest", "do i = ", 0),
        ("loops", "for ", 0),
        ("hlaie", "stream", 2),
        ("kernel", "alpha", 0),
        ("host", "x", 0),
    ],
)
def test_each_level_is_text_and_pictures(built, level, words, pictures):
    view = built.show(level)
    assert words in str(view) and html.escape(view.text) in view._repr_html_()
    shown = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', view._repr_html_())]
    assert shown == view.pictures and len(shown) == pictures
    assert all(ElementTree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg" for svg in shown)


def test_the_whole_explanation_of_text_is_a_page_in_a_frame():
    model = fortlift.compile(MODEL, target="coral")
    view = model.show()
    assert "runs on Coral" in str(view) and "stablehlo.tanh %a : tensor<64xf32> // <b>&" in str(view)
    (page,) = re.findall(r'<iframe srcdoc="([^"<>]*)"', view._repr_html_())
    assert html.unescape(page) == view.html and "<svg" in view.html and "<b>&" not in view.html
    assert len(model.show("plan").pictures) == 3 and "tanh" in model.show("kernel").text
    with pytest.raises(FortliftError, match="one program, with no host code"):
        model.show("host")
    with pytest.raises(FortliftError, match="there is no level 'mesh'"):
        model.show("mesh")


def test_a_file_is_shown_as_it_was_compiled(tmp_path):
    model = fortlift.compile(path := write(tmp_path, "model.mlir", MODEL), target="coral")
    path.write_text("edited\n" * 4)
    assert "stablehlo.tanh" in str(model.show())


def test_a_loop_that_launches_nothing_has_no_kernel_to_show():
    lib = fortlift.compile(
        "subroutine f(x)\nreal :: x(9)\n!$omp target teams loop\ndo i = 1, 9\ns = s + x(i)\nend do\nend\n"
    )
    assert all("No loop is launched" in lib.show(level).text for level in ("kernel", "plan"))
