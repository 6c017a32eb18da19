"""Headless Chromium. `python -m tests.explain.browser` takes the README's screenshot anew."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import ROOT, fortlift

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "Chromium is missing; `make test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def take_screenshot():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        file = Path(scratch, "ripple.html")
        fortlift(ROOT, "explain", "examples/ripple.f90", "--html", file).succeeded()
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.goto(file.as_uri())
        page.get_by_label("Split both").check()
        page.get_by_role("button", name="fade = exp").click()
        page.screenshot(path=ROOT / "docs" / "images" / "explain.png")


if __name__ == "__main__":
    take_screenshot()
