"""The page, as headless Chromium shows it."""

import json
import re
import urllib.parse
from pathlib import Path
from typing import Any

from tests.explain.support import CASES, ExplainTest, field, needs_python

PROBE = Path(__file__).with_name("probe.js").read_text()
WATCH = "<script>errors = []; onerror = (message) => errors.push(message);</script>"
# Chromium's sandbox does not start as root, or in most containers.
CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
            "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
            "--virtual-time-budget=60000", "--dump-dom"]

MARKUP = "</script><!--<img src=x onerror=errors.push(1)><marquee>&amp;\"'{}"
CONTROLS, ESCAPED_CONTROLS = "\x1b[31m\x07\u202e", r"\x1b[31m\x07\u202e"
FILE_NAME = "<img src=y>&lt;\x1b[2J\n"
ESCAPED_FILE_NAME = r"<img src=y>&lt;\x1b[2J\n"

# A Lua function has no name but that of its chunk.
LUA_WITH_MARKUP = f"""
local key = [==[{MARKUP}{CONTROLS}]==]
_G[key] = 1
local step = load("return function(x) return x + _ENV[ [==[" .. key .. "]==] ] end", "=" .. key)()
local sum = 0
for i = 1, 3000 do
  sum = step(sum) -- {MARKUP}{CONTROLS}
  if i == 2000 then _G[key] = 2 end
end
"""
PYTHON_WITH_MARKUP = f"""
def step(x):
    return x + 1  # {MARKUP}{CONTROLS}
def refused(value): return len([each for each in (value,)])
name = {MARKUP + CONTROLS!a} + "\\udcff"
for function in step, refused:
    function.__code__ = function.__code__.replace(co_name=name, co_qualname=name)
def main():
    result = 0
    for i in range(3000):
        result = step(result) + refused(i)
main()
"""


class PageTest(ExplainTest):
    def browse(self, *options: str) -> Any:
        """What probe.js saw in the recording's page."""
        page = self.sandbox.folder / "page.html"
        self.explain("--html", page, *options)
        page.write_text(page.read_text().replace("<body>", f"<body>{WATCH}", 1)
                        + f"<script>{PROBE}</script>")
        result = self.sandbox.run(
            [*CHROMIUM, f"--user-data-dir={self.sandbox.folder}/profile", page.as_uri()],
            environment={"HOME": str(self.sandbox.folder)}, timeout=600)
        found = re.search(r"SEEN ([^ ]+) END", result.stdout)
        if not found:
            self.fail(f"the probe did not finish:\n{result.stderr}")
        seen = json.loads(urllib.parse.unquote(found[1]))
        self.assertEqual(seen["errors"], [])
        self.assertEqual(seen["requests"], 0)
        return seen


class Content(PageTest):
    def test_heat_pictures_inlining_and_listings(self) -> None:
        self.record(CASES / "calls.lua")
        seen = self.browse()
        lines = {line["text"].strip(): line for line in seen["lines"]}
        hot, cold = lines["sum = sum + first(i, 1, 2)"], lines["local sum = 0"]
        self.assertRegex(hot["share"], r"^\d+%$")
        self.assertEqual(cold["share"], "")
        self.assertNotEqual(hot["colour"], cold["colour"])

        for region in seen["regions"]:
            self.assertRegex(region["titles"][0], r"^weight \d.*, calls\.lua:\d+$")
            self.assertEqual(region["overflows"], 0)
            self.assertEqual(region["chosenLines"], 1)
            self.assertEqual(region["listingsAtFirst"], 0)
            self.assertRegex(region["hir"], r"\bv\d+")
            self.assertRegex(region["assembly"], r"\bmov")
        loop, = (region for region in seen["regions"] if "main chunk" in region["heading"])
        self.assertGreater(loop["edges"], 0)
        self.assertIn("guard 'sum' is int", loop["guards"])
        inlining = "\n".join(loop["inlining"])
        self.assertRegex(inlining, r"calls\.lua:8the function at calls\.lua:2inlined")
        self.assertIn("too deep a recursion", inlining)

    @needs_python
    def test_exits_and_invalidations_with_one_picture(self) -> None:
        self.record(CASES / "global.py")
        seen = self.browse("--regions", "1")
        self.assertRegex("\n".join(seen["exits"]), r"global\.py:14.*had not run while the profile")
        self.assertRegex(seen["invalidations"][1], r"global 'scale' was assigned\.global\.py:7")
        self.assertEqual([bool(region["titles"]) for region in seen["regions"][:2]], [True, False])

    def test_packages_callers_and_balance(self) -> None:
        self.record(CASES / "calls.lua")
        library = f"/vendor/{MARKUP.replace('/', '')}/core.lua".encode()
        self.add_samples(1, field(7, library) + field(7, bytes(CASES / "calls.lua")))
        self.add_samples(59, field(8, bytes([0, 4, 1, 7])))
        self.add_samples(40, field(2, 3))
        seen = self.browse("--regions", "0")
        package = MARKUP.replace("/", "")
        self.assertEqual(seen["balance"], ["In this run, the JIT's own work outweighs its gain"])
        self.assertEqual(seen["packages"][1:],
                         [f"59%{package}{package}/core.lua:4 (59%) calls.lua:7 (59%) "])
        self.assertRegex(seen["callers"][1], r"^59%calls\.lua:7 *sum = sum \+ first")
        self.assertIn(f"calls{package} (59%)", seen["notes"])
        self.assertIn("called fromcalls.lua:7 (59%)", seen["text"])
        self.assertFalse({"img", "marquee"} & set(seen["tags"]))

    def test_standard_output(self) -> None:
        self.record(CASES / "calls.lua")
        page = self.sandbox.folder / "page.html"
        self.assertEqual(self.explain("--html", page), self.explain())
        self.assertEqual(self.explain("--html", "-"), page.read_text())


class Markup(PageTest):
    def assert_stays_text(self, suffix: str, source: str) -> Any:
        self.recording = self.sandbox.folder / FILE_NAME
        self.record(self.sandbox.write(FILE_NAME + suffix, source))
        terminal, seen = self.explain("--top", "100"), self.browse()
        for text in (terminal, seen["text"]):
            self.assertIn(MARKUP, text)
            self.assertIn(ESCAPED_CONTROLS, text)
            self.assertIn(ESCAPED_FILE_NAME + suffix, text)
            self.assertNotRegex(text, "[\x1b\x07\u202e]")
        self.assertIn(ESCAPED_FILE_NAME, seen["title"])
        self.assertFalse({"img", "marquee"} & set(seen["tags"]))
        # The page's two, and the test's two.
        self.assertEqual(seen["scripts"], 4)
        self.assertIn(MARKUP, "".join(row for each in seen["regions"] for row in each["inlining"]))
        return seen

    def test_lua(self) -> None:
        self.assert_stays_text(".lua", LUA_WITH_MARKUP)

    @needs_python
    def test_python(self) -> None:
        seen = self.assert_stays_text(".py", PYTHON_WITH_MARKUP)
        self.assertIn(MARKUP + ESCAPED_CONTROLS + r"\xff", seen["text"])
