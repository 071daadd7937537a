"""The cache file survives restarts and damage, and stays within its size."""

import contextlib
import os
import resource
import shutil
import sqlite3
import stat
import unittest
from pathlib import Path

from tests.fleet.support import FleetTest, Replica, loop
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
        folder.mkdir(0o700, parents=True)
        shutil.copy(Path(__file__).with_name("version_1.sqlite"), folder / "cache.sqlite")
        (folder / "cache.sqlite").chmod(0o600)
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

    def assert_refused(self, path: Path, reason: str) -> None:
        """By the daemon and by the tool, which say why and leave every file as it is."""
        folder = self.sandbox.folder / "a" / "blobs"
        before = {file: file.read_bytes() for file in folder.iterdir()}
        message = f"{path} is not used, since {reason}"
        replica = self.start("a")
        self.assertEqual((self.hit_rate(replica), self.hit_rate(replica)), (0, 1))
        self.assertIn(message, replica.log)
        self.assertIn(message, self.tool(replica, "status").stdout)
        self.assertIn(message, self.tool(replica, "cache", "clear").stdout)
        replica.kill()
        cleared = self.sandbox.run([BIN / "tierup", "cache", "clear", "--cache-dir", folder])
        self.assertEqual(cleared.status, 1)
        self.assertIn(message, cleared.stderr)
        self.assertEqual({file: file.read_bytes() for file in folder.iterdir()}, before)

    def parts_of_a_cache(self) -> list[Path]:
        file = self.filled_and_killed().cache_file
        Path(f"{file}-journal").touch(0o600)
        return [file.parent, *(Path(f"{file}{end}") for end in ("", "-wal", "-shm", "-journal"))]

    def test_what_others_can_write_is_refused_until_they_cannot(self) -> None:
        for path in self.parts_of_a_cache():
            mode = path.stat().st_mode
            for bit, who in ((stat.S_IWGRP, "its group"), (stat.S_IWOTH, "any user")):
                with self.subTest(path=path.name, who=who):
                    path.chmod(mode | bit)
                    self.assert_refused(path, f"{who} can write to it")
            path.chmod(mode | stat.S_IRGRP)
        self.assertEqual(self.hit_rate(self.start("a")), 1)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_what_another_user_owns_is_refused(self) -> None:
        for path in self.parts_of_a_cache():
            with self.subTest(path.name):
                os.chown(path, 4321, -1)
                self.assert_refused(path, "another user (uid 4321) owns it")
            os.chown(path, 0, -1)
        self.assertEqual(self.hit_rate(self.start("a")), 1)

    def test_link_into_a_shared_folder_is_refused(self) -> None:
        file = self.filled_and_killed().cache_file
        shared = file.parent.rename(self.sandbox.folder / "shared")
        shared.chmod(0o770)
        file.parent.mkdir(0o700)
        file.symlink_to(shared / file.name)
        self.assert_refused(shared, "its group can write to it")

    def test_file_that_becomes_writable_is_no_longer_read(self) -> None:
        replica = self.start("a", "--cache-memory=0")
        self.assertEqual((self.hit_rate(replica), self.hit_rate(replica)), (0, 1))
        replica.cache_file.chmod(0o660)
        self.assertEqual(self.hit_rate(replica), 0)

    def test_a_hit_in_memory_makes_the_entry_new_in_the_file(self) -> None:
        replica = self.start("a")
        for number in (1, 2):
            self.hit_rate(replica, loop(number))
        edit(replica, "UPDATE entries SET used = 1")
        self.assertEqual(self.hit_rate(replica, loop(1)), 1)
        replica.process.terminate()
        replica.process.wait()
        with contextlib.closing(sqlite3.connect(replica.cache_file)) as database:
            self.assertEqual(list(database.execute("SELECT used > 1 FROM entries ORDER BY rowid")),
                             [(1,), (0,)])

    def test_a_file_that_is_removed_is_made_again(self) -> None:
        replica = self.start("a")
        self.hit_rate(replica, loop(1))
        for file in replica.cache_file.parent.iterdir():
            file.unlink()
        self.hit_rate(replica, loop(2))
        replica.kill()
        self.assertEqual(self.hit_rate(self.start("a"), loop(2)), 1)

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
