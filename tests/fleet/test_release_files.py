"""Files that release 081fb76 wrote open whole. They are from examples/nbody.*; never renew them."""

import contextlib
import re
import shutil
import sqlite3
from pathlib import Path

from tests.fleet.support import FleetTest
from tools.sandbox import BIN

FILES = Path(__file__).with_name("release_081fb76")
# The VM, the requests, and what only the journal has: source, exits and samples.
RECORDINGS = {
    "lua.recording": (
        "Lua 5.4.4",
        ['"nbody.lua:38" at 177', '"nbody.lua:38" at 81', '"nbody.lua:38" at 1',
         '"nbody.lua:0" at 609'],
        ["| advance(bodies, 1 / DAYS_PER_YEAR)", "1  nbody.lua:74", "7 samples"]),
    "python.recording": (
        "CPython 3.14",
        ['"nbody.py:31 advance" at 353', '"nbody.py:31 advance" at 145',
         '"nbody.py:31 advance" at 0', '"nbody.py:52 main" at 721'],
        ["| a.vy -= dy * b.mass * pull", "1  nbody.py:61", "5 samples"]),
}


def entries_of(file: Path) -> dict[bytes, bytes]:
    with contextlib.closing(sqlite3.connect(file)) as database:
        return dict(database.execute("SELECT key, value FROM entries"))


class ReleaseFiles(FleetTest):
    def output_of(self, *arguments: str | Path) -> str:
        result = self.sandbox.run([BIN / "tierup", *arguments])
        self.assertEqual((result.status, result.stderr), (0, ""))
        return result.stdout

    def test_recordings_are_explained(self) -> None:
        for name, (vm, _, details) in RECORDINGS.items():
            with self.subTest(name):
                report = self.output_of("explain", FILES / name, "--top", "20")
                for text in (vm, "4 requests for 4 sites, 4 regions installed, 1 exit", *details):
                    self.assertIn(text, report)
                page = self.output_of("explain", FILES / name, "--html", "-")
                self.assertIn("dx * dx + dy * dy", page)

    def test_recordings_compile_to_machine_code(self) -> None:
        for name, (_, requests, _) in RECORDINGS.items():
            with self.subTest(name):
                listing = self.output_of("compile", FILES / name, "--emit", "asm")
                self.assertEqual(re.findall(r"^# request \d: (.*)", listing, re.M), requests)

    def test_a_daemon_answers_the_recordings(self) -> None:
        replica = self.start("a")
        for name in RECORDINGS:
            result = self.tool(replica, "load", str(FILES / name), "--clients", "1")
            self.assertEqual((result.status, result.stderr), (0, ""))
        self.assertIn("cache entries 8\n", self.tool(replica, "cache").stdout)

    def test_cache_file_keeps_its_entries_and_takes_more(self) -> None:
        folder = self.sandbox.folder / "a" / "blobs"
        folder.mkdir(mode=0o700, parents=True)
        file = Path(shutil.copy(FILES / "cache.sqlite", folder))
        file.chmod(0o600)
        before = entries_of(file)
        self.assertIn("cache entries 10\n", self.output_of("cache", "--cache-dir", folder))
        replica = self.start("a")
        self.assertIn("cache entries 10\n", self.tool(replica, "cache").stdout)
        self.assertEqual(self.hit_rate(replica), 0)
        replica.kill()
        self.assertEqual(self.hit_rate(self.start("a")), 1)
        self.assertLess(before.items(), entries_of(file).items())
