"""The page of `fortlift explain --html`, in Chromium and in Firefox."""

import html
import itertools
import re
from functools import cache

import pytest

from tests.explain.browser import BROWSERS, tab_in
from tests.explain.programs import BELL, MIXED, MODEL, PRODUCT
from tests.support import fortlift, write

NAME = "a <b>&'x'.f90"
PHONE, SMALL, LAPTOP, PROJECTOR = (390, 800), (1024, 768), (1366, 768), (1920, 1080)


def routine(name, body, clauses="", more=""):
    head = f"subroutine {name}(n, a, c, d, wide, total)\nreal :: a(n), c(n), d(n)\nreal(8) :: wide(n)\n"
    return f"{head}!$omp target teams distribute parallel do {clauses}\ndo i = 1, n\n{body}\nend do\n{more}end\n"


SQUARE = "contains\npure real function sq(z)\nreal, intent(in) :: z\nsq = z*z\nend function\n"
SHORT = (
    routine("calls", "c(i) = sq(a(i))\nd(i) = sq(a(i) + 1)", more=SQUARE)
    + routine("sums", "total = total + a(i)", "reduction(+: total)")
    + routine("stray", "c(i) = 1\nd(i) = a(i)*0.1d0 + c(i)")
    + routine("doubles", "c(i) = 1\nwide(i) = wide(i)*a(i)")
    + PRODUCT
)
CALLS, SUMS, STRAY, DOUBLES, MULTIPLY = range(1, 6)

# More loops than a page compares the strategies of, and than it leaves unpacked. The last has 60 statements.
STEPS = [f"m{k} = {'ieor' if k % 2 else 'max'}(m{k - 1}, {k})" for k in range(1, 59)]
PRIVATE = "&\n!$omp ".join(f"private(m{k}) " for k in range(59))
MANY = "".join(routine(f"part{k}", "wide(i) = 1/wide(i)" if k == 5 else f"c(i) = {k}") for k in range(1, 42))
MANY += routine("long", "\n".join(["m0 = a(i)", *STEPS, "c(i) = not(m58)"]), PRIVATE)
LONG = 42

CHAINED = """\
real :: u(0:4001), flux(4000)
u = 1
!$omp target data map(u) map(alloc: flux)
do k = 1, 200
  !$omp target teams loop
  do i = 1, 4000
    flux(i) = u(i + 1) - u(i - 1)
  end do
  !$omp target teams loop
  do i = 1, 4000
    u(i) = u(i) + flux(i)
  end do
end do
!$omp end target data
end
"""
SOURCES = {
    "aie": (NAME, MIXED),
    "coral": ("prog.f90", MIXED, "--target=coral", "--line=9"),
    "short": ("prog.f90", SHORT),
    "many": ("prog.f90", MANY),
    "model": ("net.mlir", MODEL),
    "chained": ("prog.f90", CHAINED),
    "reported": ("prog.f90", CHAINED, "--report=run.json"),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    @cache
    def file(kind):
        folder, (name, source, *options) = tmp_path_factory.mktemp(kind), SOURCES[kind]
        write(folder, name, source)
        if kind == "reported":
            fortlift(folder, "run", name, env={"FORTLIFT_REPORT": "run.json"}).succeeded()
        fortlift(folder, "explain", name, *options, "--html", "page.html").succeeded()
        return folder / "page.html"

    return file


@pytest.fixture(scope="module", params=BROWSERS)
def tab(request):
    with tab_in(request.param) as tab:
        yield tab


@pytest.fixture
def visit(tab, files):
    """Opens a page, at its overview or at one loop. The test fails if the page logs an error."""

    def visit(kind, loop=None, size=LAPTOP):
        tab.open(files(kind), size, f"loop-{loop}" if loop else "")
        return tab

    tab.faults.clear()
    yield visit
    assert tab.faults == []


def lit_operations(page):
    return sorted(page.texts(".op.lit text"))


def statement(page, text):
    page.click("button.line", text)


def column(page, name):
    return page.texts(f"tbody .{name}")


# The overview


def test_it_opens_on_an_overview_that_sorts_and_filters(visit):
    page = visit("short")
    assert page.count("article") == 0
    assert column(page, "routine") == ["calls", "sums", "stray", "doubles", "multiply"]
    assert column(page, "verdict strong") == ["AIE", "AIE", "CPU", "CPU", "AIE"]
    assert all(text.startswith("for an assumed ") for text in column(page, "cost small"))
    for heading, figure in (("cost", "cycles"), ("payoff", "payoff span")):
        for is_descending in (True, False):
            page.click(f"th.{heading} button")
            figures = [float(re.sub(r"[^\d.]", "", text)) for text in column(page, figure)]
            assert len(set(figures)) == 3 and figures == sorted(figures, reverse=is_descending)
            assert column(page, "routine")[3:] == ["stray", "doubles"]  # which have no figure
    page.click("th.routine button")
    page.click("form label", "on the CPU")
    assert column(page, "routine") == ["doubles", "stray"]
    page.press(*"]]")
    assert page.text("h2").endswith("stays on the CPU in stray")
    page.press(*"/0.1D0")
    assert column(page, "routine") == ["stray"]
    page.press("Escape", *"sums", "Enter")
    assert page.text("h2").endswith("runs on the AIE in sums")
    page.back()
    assert page.text("tbody tr:focus-within .routine") == "sums"


def test_without_a_report_it_says_what_can_be_chained_and_with_one_it_draws_the_chains(visit):
    page = visit("chained")
    assert page.count(".chain") == 0 and page.count(".chains a") == 2
    assert "--report" in page.text(".chains")
    visit("reported")
    dearest = ".chain:first-of-type"
    assert [page.text(f"{dearest} .{kind} li") for kind in ("loaded", "kept", "stored")] == ["u", "flux", "u"]
    assert page.texts(f"{dearest} .repeated a") == ["prog.f90:6", "prog.f90:10"]
    assert column(page, "cost small") == ["for 200 runs of 4,000"] * 2
    page.click(".chain a", "prog.f90:10")
    assert page.text("h2").startswith("prog.f90:10 ")
    assert "in this run" in page.text(".facts")


def test_any_of_many_loops_can_be_chosen_on_a_phone(visit):
    page = visit("many", size=PHONE)
    assert page.run("document.documentElement.scrollWidth") <= PHONE[0]
    assert page.boxes("nav select")[0]["width"] > 140
    assert all(page.sees(each) for each in ("nav a", "nav select", "[data-step='-1']", "[data-step='1']", ".theme"))
    page.click("tbody .routine", "part30")
    assert page.text("h2").endswith("in part30")
    page.click("[data-step='1']")
    page.run("find('nav select')[0].focus()")
    page.press("Down")
    assert page.text("h2").endswith("in part32")
    assert re.search(r"To compare them, add --line \d+\.", page.text(".strategies"))


def test_a_large_page_is_packed(files):
    sizes = [len(each) for each in re.findall("<article.*?</article>", files("many").read_text(), re.DOTALL)]
    assert len(sizes) == LONG
    assert sizes[-2] < sizes[0] / 3  # for two loops that are much the same


# One loop


def test_each_level_is_there(visit):
    def headings(page):
        return set(page.run("find('section h3').map((each) => each.firstChild.data.trim())"))

    common = {"Tensor graph", "Kernel", "Plan", "Roofline", "Timeline", "Host code"}
    assert headings(visit("aie", 1)) == common | {"Mesh and streams", "hlaie"}
    assert headings(page := visit("coral")) == common | {"Memory map", "Schedule"}  # a lone loop has no overview
    assert "DTCM at 0x10000" in page.texts("svg text")


def test_source_and_file_names_are_escaped(visit):
    page = visit("aie")
    assert page.run("document.title").startswith(NAME)
    page.click("tbody a", f"{NAME}:9")
    assert page.text("h2") == f"{NAME}:9 runs on the AIE in mixed"
    assert '! </div><script>document.title = "broken"</script> & <b>é</b>' in page.text(".source")
    assert page.run("document.scripts.length") == 1


@pytest.mark.parametrize("kind", ["aie", "coral"])
def test_a_statement_lights_up_its_operations_and_kernel_lines(visit, kind):
    page = visit(kind, 1)
    statement(page, "y(i) = sqrt(t)")
    assert lit_operations(page) == ["sqrt"]
    lines = page.texts(".kernel .lit")
    assert lines
    assert all("sqrt" in line for line in lines)
    statement(page, "2.0*y(i)")  # a continuation line, of a statement that calls a function
    assert lit_operations(page) == ["bell = exp", "mul", "mul", "neg", "t = add"]
    assert any(line.endswith(f":{BELL}") for line in page.texts(".kernel .lit"))
    statement(page, "2.0*y(i)")
    assert page.count(".lit") == 0


def test_each_call_of_a_function_has_its_own_operations(visit):
    page = visit("short", CALLS)
    statement(page, "c(i) = sq(a(i))")
    assert lit_operations(page) == ["sq = mul"]
    statement(page, "sq = z*z")
    assert lit_operations(page) == ["sq = mul", "sq_2 = mul"]
    page.click(".op", "sq_2 = mul")
    assert "d(i) = sq(a(i) + 1)" in page.text("[aria-pressed=true]")


def test_a_reduction_and_a_product_light_up(visit):
    page = visit("short", SUMS)
    statement(page, "total + a(i)")
    assert lit_operations(page) == ["total +="]
    assert any("add" in line for line in page.texts(".kernel .lit"))
    visit("short", MULTIPLY)
    statement(page, "a(i, k)*b(k, j)")
    assert "2 ops, 16 cores" in page.text(".status")
    assert any("product::step" in line for line in page.texts(".kernel .lit"))
    assert max(page.run("find('.stream').map((each) => each.querySelectorAll('polygon').length)")) == 4  # a broadcast


def test_what_makes_a_loop_real8_is_marked_and_named(visit):
    page = visit("short", STRAY)
    assert page.text(".named").endswith("d(i) = a(i)*0.1d0 + c(i)")
    assert "the constant 0.1d0 is real(8)" in page.text("dl")
    page.press("]")
    assert page.text(".named").endswith("wide(i) = wide(i)*a(i)")
    assert "wide is real(8)" in page.text("dl")
    assert "remedy" in page.texts("dt")


@pytest.mark.parametrize("size", [PHONE, SMALL, LAPTOP], ids=str)
def test_a_click_brings_its_statement_into_view_and_moves_nothing_under_the_pointer(visit, size):
    page = visit("many", LONG, size)
    assert not page.sees("button.line", "not(m58)")
    for target, text in ((".op", "not"), (".kernel [data-at]", "m30 =")):
        before = page.scroll_to(target, text)
        page.click(target, text)
        assert page.sees("[aria-pressed=true]", text)
        assert page.run("pointOn(find(...args)[0])", f"{target}.lit", text) == before
        assert size == PHONE or (page.sees(".op.lit") and page.sees(".kernel .lit"))


def test_the_last_line_of_a_kernel_stays_where_it_is_clicked(visit):
    """The statement's first line is far above, in the other body."""
    page = visit("aie", 1)
    page.run("find('.kernel [data-at]', 'sqrt').at(-1).id = 'last'")
    before = page.scroll_to("#last")
    page.click("#last")
    assert page.sees("#last.lit") and page.scroll_to("#last") == before


def test_what_can_be_clicked_shows_it(visit):
    page = visit("aie", 1)
    style = "find(args[0]).map((each) => getComputedStyle(each, args[1])[args[2]])"
    assert set(page.run(style, ".op, .kernel [data-at], button.line", None, "cursor")) == {"pointer"}
    assert all("▸" in mark for mark in page.run(style, ".kernel [data-at]", "::before", "content"))
    assert set(page.run(style, ".kernel .code > :not([data-at])", "::before", "content")) == {"none"}


def test_the_switch_changes_the_cores_and_the_timeline(visit):
    def is_overlapped():
        second_load, first_compute = page.boxes(".phase rect.in")[1], page.boxes(".phase rect.compute")[0]
        return second_load["left"] < first_compute["right"] - 2

    page = visit("aie", 1)
    assert page.text(".strategies .remark") == "same as “As built”"
    names = [text.split(":")[0] for text in page.texts(".roofline .point text")]
    assert names == ["As built", "Split the operations", "Split both", "One buffer"]
    statement(page, "y(i) = sqrt(t)")
    assert page.count(".core.lit") == 16
    assert is_overlapped()
    page.click("label", "One buffer")
    assert not is_overlapped()
    assert "1 buffer in" in page.texts(".block text")
    page.click("label", "Split the operations")
    assert page.text(".strategies code") == "--strategy operations"
    assert page.count(".core") == 9  # one for each operation
    assert page.text(".core.lit").endswith("sqrt")
    assert page.text(".status") == f"Line 13: 1 op, 1 core, {page.count('.kernel .lit')} kernel lines"


@pytest.mark.parametrize("name", ["Split the iterations", "One buffer"])
def test_the_option_that_the_switch_names_gives_the_same_plan(visit, files, name):
    page = visit("chained", 1)  # whose loops share a design
    page.click("label", name)
    option = page.text(".strategies code").split()
    printed = " ".join(fortlift(files("chained").parent, "explain", "prog.f90", "--line=6", *option).stdout.split())
    shown = page.texts(".side [data-choice] dd p, .details dd p")[:-1]  # the last names the passes
    assert len(shown) > 5 and [sentence for sentence in shown if sentence not in printed] == []


def test_the_graph_is_shown_before_and_after_the_passes(visit):
    page = visit("model")
    assert page.count(".graph figure") == 1
    page.click("label", "before the passes")
    assert page.count(".graph figure") == 2


def test_tab_arrows_and_enter_reach_everything(visit):
    def tab_to(selector):
        for _ in range(30):
            page.press("Tab")
            if page.run("document.activeElement.matches(args[0])", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    page = visit("aie")
    tab_to("tbody a")
    page.press("Down", "Up", "Enter")
    tab_to("button[data-line='13']")
    page.press("Enter")
    assert lit_operations(page) == ["sqrt"]
    page.press("Down")
    assert lit_operations(page) == ["mul", "select"]
    tab_to(".strategies input")
    page.press("Down", "Down")
    assert page.count(".core") == 9


def test_the_short_keys_and_the_link_from_a_fused_loop(visit):
    page = visit("aie", 1)
    page.press(*"jjjk")
    assert page.text(".status").startswith("Line 10:")
    page.press("s")
    assert page.text(".strategies label:has(:checked)").startswith("Split the iterations")
    page.press("Escape")
    assert page.count(".lit") == 0
    page.press("[")
    assert ":36 stays on the CPU" in page.text("h2")
    page.press("[")
    page.click("a", "See the plan of that launch")
    assert ":28 runs on the AIE" in page.text("h2")


@pytest.mark.parametrize("size", [PHONE, SMALL, LAPTOP, PROJECTOR], ids=str)
def test_it_fits_the_window_with_legible_text(visit, size):
    page = visit("aie", 1, size)
    assert page.run("document.documentElement.scrollWidth") <= size[0]
    fonts = "find('svg text').map((each) => parseFloat(getComputedStyle(each).fontSize) * each.getScreenCTM().a)"
    assert min(page.run(fonts)) >= max(10, size[0] / 140)
    strays = """find("svg text").filter((text) => {
      const [inner, outer] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
      return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
    }).map((text) => text.textContent)"""
    assert page.run(strays) == []
    if size != PHONE:
        statement(page, "y(i) = sqrt(t)")
        assert all(page.sees(each) for each in ("[aria-pressed=true]", ".op.lit", ".core.lit", ".kernel .lit"))
        assert max(box["bottom"] for box in page.boxes(".graph, .cores, .kernel")) <= size[1]


def test_both_themes_are_readable_and_the_system_chooses_first(visit):
    def luminance(selector, name):
        colour = page.run("getComputedStyle(find(args[0])[0])[args[1]]", selector, name)
        linear = [((int(each) / 255 + 0.055) / 1.055) ** 2.4 for each in re.findall(r"\d+", colour)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page = visit("aie", 1)
    statement(page, "y(i) = sqrt(t)")
    texts = [(".status", "color"), (".kernel i", "color"), (".kernel b", "color"), (".op text", "fill")]
    grounds = [(".side", "backgroundColor"), (".kernel .lit", "backgroundColor"), (".core rect", "fill")]
    grounds += [(".op rect", "fill"), (".picture", "backgroundColor")]
    is_dark = page.run("matchMedia('(prefers-color-scheme: dark)').matches")
    for _ in range(2):
        inks, papers = ([luminance(*each) + 0.05 for each in group] for group in (texts, grounds))
        assert all((ink / paper if is_dark else paper / ink) >= 4.5 for ink, paper in itertools.product(inks, papers))
        page.click(".theme")
        is_dark = not is_dark


def test_the_kernel_on_the_page_is_the_emitted_one(files):
    folder, page = files("aie").parent, files("aie").read_text()
    fortlift(folder, "compile", NAME, "-o", "out").succeeded()
    for level, suffix in (("Kernel", "_kernels.cc"), ("Host code", "_host.cc")):
        (file,) = (folder / "out").glob(f"*{suffix}")
        lines = re.search(f'aria-label="{level}">(.*)', page)[1]
        excerpt = html.unescape(re.sub("<.*?>", "", lines.replace("</div>", "\n"))).strip()
        assert excerpt in file.read_text()
        assert 5 < excerpt.count("\n") < file.read_text().count("\n") / 2
