"""Headless Chromium and Firefox, both driven by WebDriver BiDi.

`python -m tests.explain.browser` takes the README's screenshot anew.
"""

import base64
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from websockets.sync.client import connect

from tests.support import ROOT, fortlift

BROWSERS = ("chromium", "firefox")
PATIENCE_S = 120
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "Up": "\ue013", "Down": "\ue015"}

# Neither browser may look up a host. Firefox prefers dark and Chromium light, so that the tests meet both themes.
CHROMIUM_FLAGS = [
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "layout.css.prefers-color-scheme.content-override": 0,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}

# What a script may call. `find` gives what is laid out, and `inView` says whether a click would reach it.
PRELUDE = """
const find = (selector, text = "") => [...document.querySelectorAll(selector)]
  .filter((each) => each.getClientRects().length && each.textContent.includes(text));
const pointOn = (element) => {
  const box = element.getBoundingClientRect();
  return [Math.round(box.left + Math.min(box.width / 2, 60)), Math.round(box.top + box.height / 2)];
};
const inView = (element) => element.contains(document.elementFromPoint(...pointOn(element)));
function scrollToSee(element) {
  const box = element.closest(".code, .figures, .rows"), frame = box?.getBoundingClientRect();
  const [x, y] = pointOn(element);
  if (box && !inView(element)) box.scrollBy(x - frame.left - frame.width / 2, y - frame.top - frame.height / 2);
  if (!inView(element)) scrollBy(0, pointOn(element)[1] - innerHeight / 2);
  return pointOn(element);
}
while (document.querySelector("[aria-busy]")) await new Promise((resume) => setTimeout(resume, 10));
"""


class Tab:
    """`faults` gathers what its pages log or throw, which includes each request that their policy blocks."""

    def __init__(self, socket, capabilities):
        self._socket, self._numbers, self.faults = socket, itertools.count(), []
        self._send("session.new", capabilities={"alwaysMatch": capabilities})
        self._context = self._send("browsingContext.create", type="tab")["context"]  # the first tab lacks the focus
        self._send("session.subscribe", events=["log.entryAdded"])

    def _send(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE_S))).get("id") != number:
            self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, file, size, view=""):
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": size[0], "height": size[1]})
        address = f"{file.as_uri()}?{next(self._numbers)}#{view}"  # the number forces a fresh load
        self._send("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def back(self):
        self.run("new Promise((resume) => { addEventListener('hashchange', () => resume()); history.back(); })")

    def run(self, expression, *args):
        """The value of a JavaScript expression, in which `args` are the arguments."""
        script = f"(async (...args) => {{ {PRELUDE} return JSON.stringify(await ({expression}) ?? null); }})"
        call = f"{script}(...{json.dumps(args)})"
        answer = self._send("script.evaluate", expression=call, target={"context": self._context}, awaitPromise=True)
        assert answer["type"] == "success", (answer["exceptionDetails"]["text"], expression, args)
        return json.loads(answer["result"]["value"])

    def texts(self, selector):
        return self.run("find(args[0]).map((each) => each.textContent)", selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return " ".join(text.split())

    def count(self, selector):
        return len(self.texts(selector))

    def boxes(self, selector, text=""):
        return self.run("find(...args).map((each) => each.getBoundingClientRect())", selector, text)

    def sees(self, selector, text=""):
        return self.run("find(...args).some(inView)", selector, text)

    def scroll_to(self, selector, text=""):
        """Gives a point on the first such element. It scrolls only if that is out of view."""
        return self.run("scrollToSee(find(...args)[0])", selector, text)

    def click(self, selector, text=""):
        x, y = self.scroll_to(selector, text)
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press])

    def press(self, *keys):
        self._act("key", [{"type": kind, "value": KEYS.get(key, key)} for key in keys for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def screenshot(self, file):
        self.run("new Promise(requestAnimationFrame)")
        file.write_bytes(
            base64.b64decode(self._send("browsingContext.captureScreenshot", context=self._context)["data"])
        )


@contextmanager
def tab_in(browser):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        if browser == "firefox":
            lines = (
                f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in FIREFOX_PREFERENCES.items()
            )
            (folder / "user.js").write_text("".join(lines))
            command = [
                _program("firefox-esr", "firefox"),
                "--headless",
                "--profile",
                folder,
                "--remote-debugging-port=0",
            ]
            capabilities = {}
        else:
            command = [_program("chromedriver"), "--port=0"]
            capabilities = {"goog:chromeOptions": {"args": CHROMIUM_FLAGS}}
        with (
            _server(command, folder) as port,
            connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as ws,
        ):
            yield Tab(ws, capabilities)


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"{names[-1]} is missing; `make test` installs it"
    return path


@contextmanager
def _server(command, folder):
    """Gives the port that the program says it listens on. All that it writes goes into the folder."""
    log, env = folder / "log", os.environ | {"HOME": str(folder), "TMPDIR": str(folder)}
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=env, start_new_session=True)
    try:
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(r"(?:successfully on port |ws://127.0.0.1:)(\d+)\D", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield found[1]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def take_screenshot():
    with tempfile.TemporaryDirectory() as scratch, tab_in("chromium") as tab:
        file = Path(scratch, "ripple.html")
        fortlift(ROOT, "explain", "examples/ripple.f90", "--html", file).succeeded()
        tab.open(file, (1440, 860))
        tab.click("label", "Split both")
        tab.click("button.line", "fade = exp")
        tab.screenshot(ROOT / "docs" / "images" / "explain.png")


if __name__ == "__main__":
    take_screenshot()
