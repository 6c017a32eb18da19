"""The page of `fortlift explain --html`, in a browser."""

import re

import pytest

from tests.explain.browser import chromium
from tests.explain.programs import BELL, MIXED, MODEL, PRODUCT
from tests.support import fortlift, write

NAME = "a <b>&'x'.f90"
LOOP = "!$omp target\ndo i = 2, 9\na(i) = 2*a(i - {})\nend do\n!$omp end target\n"
SOURCES = {
    "aie": (NAME, MIXED),
    "coral": ("prog.f90", MIXED, "--target=coral", "--line=9"),
    "product": ("prog.f90", PRODUCT),
    "many": ("prog.f90", "real :: a(9)\n" + "".join(LOOP.format(int(n == 5)) for n in range(9)) + "end\n"),
    "model": ("net.mlir", MODEL),
}
LAPTOP = (1366, 768)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    made = {}

    def file(kind):
        if kind not in made:
            folder, (name, source, *options) = tmp_path_factory.mktemp(kind), SOURCES[kind]
            write(folder, name, source)
            fortlift(folder, "explain", name, *options, "--html", "page.html").succeeded()
            made[kind] = folder / "page.html"
        return made[kind]

    return file


@pytest.fixture
def visit(browser, files):
    """Opens a page, and fails if it logs an error or asks for anything but itself."""
    context, faults = browser.new_context(offline=True), []

    def visit(kind="aie", size=LAPTOP):
        page, address = context.new_page(), files(kind).as_uri()
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield visit
    context.close()
    assert faults == []


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true")


def lit_operations(page):
    return sorted(shown(page, ".op.lit text").all_text_contents())


def test_each_level_is_there(visit):
    def headings(page):
        return [
            text.split("\n")[0] for text in shown(page, "h3").evaluate_all("all => all.map(h => h.firstChild.data)")
        ]

    common = {"Tensor graph ", "Kernel ", "Plan ", "Roofline ", "Timeline ", "Host code "}
    assert set(headings(visit("aie"))) == common | {"Mesh and streams ", "hlaie "}
    assert set(headings(coral := visit("coral"))) == common | {"Memory map ", "Schedule "}
    assert "DTCM at 0x10000" in shown(coral, "svg text").all_text_contents()


def test_source_and_file_names_are_escaped(visit):
    page = visit()
    assert page.title().startswith(NAME)
    assert shown(page, "h2").inner_text() == f"{NAME}:9 runs on the AIE"
    assert '! </div><script>document.title = "broken"</script> & <b>é</b>' in shown(page, ".source").inner_text()
    assert page.locator("script").count() == 1


@pytest.mark.parametrize("kind", ["aie", "coral"])
def test_a_statement_lights_up_its_operations_and_kernel_lines(visit, kind):
    page = visit(kind)
    page.get_by_role("button", name="y(i) = sqrt(t)").click()
    assert lit_operations(page) == ["sqrt"]
    lines = shown(page, ".kernel .lit").all_text_contents()
    assert lines
    assert all("sqrt" in line for line in lines)
    page.get_by_role("button", name="2.0*y(i)").click()  # a continuation line, of a statement that calls a function
    assert lit_operations(page) == ["bell = exp", "mul", "mul", "neg", "t = add"]
    assert any(line.endswith(f":{BELL}") for line in shown(page, ".kernel .lit").all_text_contents())
    page.get_by_role("button", name="2.0*y(i)").click()
    assert page.locator(".lit").count() == 0


def test_in_a_pipeline_a_statement_lights_up_only_its_cores(visit):
    page = visit()
    page.get_by_role("button", name="y(i) = sqrt(t)").click()
    assert shown(page, ".core.lit").count() == 16
    shown(page, "text=Split the operations").click()
    assert shown(page, ".core").count() == 9  # one for each operation
    (core,) = shown(page, ".core.lit title >> xpath=..").all_text_contents()
    assert core.endswith("sqrt")
    assert shown(page, "[role=status]").inner_text() == "Line 13: 1 op, 1 core, 5 kernel lines"  # in two bodies


def test_the_switch_changes_the_plan_and_the_timeline(visit):
    def is_overlapped():
        bars = [
            shown(page, ".phase").nth(row).locator("rect").nth(step).bounding_box() for row, step in ((0, 1), (1, 0))
        ]
        second_load, first_compute = bars
        return second_load["x"] < first_compute["x"] + first_compute["width"] - 2

    page = visit()
    assert is_overlapped()
    shown(page, "text=One buffer").click()
    assert not is_overlapped()
    assert "1 buffer in" in shown(page, ".block text").all_text_contents()


def test_a_product_shares_streams_and_lights_up(visit):
    page = visit("product")
    page.get_by_role("button", name="a(i, k)*b(k, j)").click()
    assert shown(page, "[role=status]").inner_text().startswith("Line 8: 2 ops, 16 cores")
    assert page.locator(".panel:not([hidden]) .stream", has_text=re.compile("^right2")).locator("polygon").count() == 4


def test_the_graph_is_shown_before_and_after_the_passes(visit):
    before, after = shown(visit("model"), ".graph").all()
    assert [each.locator("figure").count() for each in (before, after)] == [2, 1]


def test_tab_arrows_and_enter_reach_everything(visit):
    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    page = visit()
    tab_to("button[data-line='13']")
    page.keyboard.press("Enter")
    assert lit_operations(page) == ["sqrt"]
    page.keyboard.press("ArrowDown")
    assert lit_operations(page) == ["mul", "select"]
    tab_to("input")
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    assert shown(page, ".core").count() == 9
    tab_to("nav a[href='#loop-2']")
    page.keyboard.press("Enter")
    assert "read them from a copy of x" in shown(page, "article").inner_text()


def test_a_long_list_of_loops_can_be_cut_to_those_on_the_cpu(visit):
    page = visit("many")
    page.get_by_label("only the 1 on the CPU").check()
    page.keyboard.press("]")
    assert shown(page, "nav a").count() == 1
    assert "stays on the CPU" in shown(page, "h2").inner_text()


def test_a_fused_loop_leads_to_its_launch(visit):
    page = visit()
    page.click("nav a[href='#loop-5']")
    page.get_by_text("See the plan of that launch").click()
    assert shown(page, "h2").inner_text().endswith(":28 runs on the AIE")


def test_the_short_keys(visit):
    page = visit()
    for key in "jjjk":
        page.keyboard.press(key)
    assert shown(page, "[role=status]").inner_text().startswith("Line 10:")
    page.keyboard.press("s")
    assert shown(page, "label:has(:checked)").inner_text().startswith("Split the iterations")
    page.keyboard.press("Escape")
    assert page.locator(".lit").count() == 0
    page.keyboard.press("[")
    assert shown(page, "h2").inner_text().endswith(":36 stays on the CPU")


@pytest.mark.parametrize("size", [(1024, 768), LAPTOP, (1920, 1080), (420, 800)], ids=str)
def test_it_fits_the_window_with_legible_text(visit, size):
    page = visit(size=size)
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    heights = shown(page, "svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= max(9, size[0] / 160)
    strays = shown(page, "svg").evaluate_all(
        """all => all.flatMap(svg => [...svg.querySelectorAll("text")].filter(text => {
          const [inner, outer] = [text, svg].map(each => each.getBoundingClientRect());
          return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
        }).map(text => text.textContent))"""
    )
    assert strays == []


def test_the_kernel_on_the_page_is_the_emitted_one(visit, files):
    folder = files("aie").parent
    fortlift(folder, "compile", NAME, "-o", "out").succeeded()
    page = visit()
    for level, suffix in (("kernel", "_kernels.cc"), ("host", "_host.cc")):
        (file,) = (folder / "out").glob(f"*{suffix}")
        excerpt = "\n".join(shown(page, f".{level} .code").last.locator("div").all_text_contents())
        assert excerpt in file.read_text()
        assert 5 < excerpt.count("\n") < file.read_text().count("\n") / 2
