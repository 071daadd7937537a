"""The cache file survives restarts and damage, and stays within its size."""

import contextlib
import resource
import shutil
import sqlite3
from pathlib import Path

from tests.fleet.support import FleetTest, Replica
from tools.sandbox import BIN


def many_loops(first: int, count: int) -> str:
    return f"""for k = {first}, {first + count - 1} do
      local sum = ("s = (s ~ " .. k .. ") % i + i "):rep(30)
      print(load("local s = 0 for i = 1, 20 do " .. sum .. "end return s")())
    end"""


def edit(replica: Replica, statement: str) -> None:
    with contextlib.closing(sqlite3.connect(replica.cache_file)) as database, database:
        database.execute(statement)


class CacheFile(FleetTest):
    def filled_and_killed(self) -> Replica:
        replica = self.start("a")
        self.assertEqual(self.hit_rate(replica), 0)
        replica.kill()
        return replica

    def test_survives_a_kill(self) -> None:
        self.filled_and_killed()
        self.assertEqual(self.hit_rate(self.start("a")), 1)

    def test_other_options_miss(self) -> None:
        self.filled_and_killed()
        self.assertEqual(self.hit_rate(self.start("a", "--no-peel-loops")), 0)

    def test_damaged_entries_are_compiled_again(self) -> None:
        for damage in ("substr(value, 1, length(value) - 1) || x'ff'", "x''", "NULL"):
            with self.subTest(damage):
                edit(self.filled_and_killed(), f"UPDATE entries SET value = {damage}")
                replica = self.start("a")
                self.assertEqual((self.hit_rate(replica), self.hit_rate(replica)), (0, 1))
                self.tool(replica, "cache", "clear")
                replica.kill()

    def test_damaged_file_is_replaced(self) -> None:
        replica = self.filled_and_killed()
        for file in replica.cache_file.parent.iterdir():
            file.write_bytes(b"damage" * 1000)
        self.filled_and_killed()
        self.assertEqual(self.hit_rate(self.start("a")), 1)

    def test_format_1_opens_whole(self) -> None:
        folder = self.sandbox.folder / "a" / "blobs"
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("version_1.sqlite"), folder / "cache.sqlite")
        replica = self.start("a")
        self.assertIn("cache entries 1\n", self.tool(replica, "cache").stdout)
        self.assertEqual(self.hit_rate(replica), 0)

    def test_file_of_a_later_version_is_left_alone(self) -> None:
        replica = self.filled_and_killed()
        edit(replica, "PRAGMA user_version = 2")
        before = replica.cache_file.read_bytes()
        self.assertEqual(self.hit_rate(self.start("a")), 0)
        self.assertIn("later version", replica.log)
        self.assertEqual(replica.cache_file.read_bytes(), before)

    def test_file_that_others_can_write_is_not_used(self) -> None:
        self.filled_and_killed().cache_file.chmod(0o666)
        self.assertEqual(self.hit_rate(self.start("a")), 0)

    def test_least_recently_used_go_first(self) -> None:
        replica = self.start("a", "--cache-size=1", "--cache-memory=0")
        self.hit_rate(replica)
        self.hit_rate(replica, many_loops(1000, 1))
        for first in range(0, 400, 40):
            self.hit_rate(replica, many_loops(first, 40))
            self.assertEqual(self.hit_rate(replica), 1)
        self.assertEqual(self.hit_rate(replica, many_loops(1000, 1)), 0)
        self.assertRegex(self.tool(replica, "cache").stdout, r"size +(\d+\.\d KiB|1\.0 MiB) of")

    def test_full_disk_does_not_stop_compiling(self) -> None:
        replica = self.start("a")
        self.hit_rate(replica)
        resource.prlimit(replica.process.pid, resource.RLIMIT_FSIZE, (8192, 8192))
        program = many_loops(1, 3)
        self.assertLess(self.hit_rate(replica, program), 1)
        self.assertEqual(self.hit_rate(replica, program), 1)
        self.assertIn("cache problem", self.tool(replica, "status").stdout)

    def test_tool_shows_and_clears_it_with_no_daemon(self) -> None:
        folder = self.filled_and_killed().cache_file.parent

        def tool(*arguments: str) -> str:
            return self.sandbox.run([BIN / "tierup", *arguments, "--cache-dir", folder]).stdout

        self.assertRegex(tool("cache"), r"cache entries [1-9]")
        self.assertIn("Cleared", tool("cache", "clear"))
        self.assertEqual(self.hit_rate(self.start("a")), 0)
