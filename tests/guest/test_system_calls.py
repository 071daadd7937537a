"""A refused system call leaves the program running with the code it has."""

import errno
import re
import subprocess
from pathlib import Path

from tests.clients.support import EAGER
from tests.guest.support import NO_STATS, OUTPUTS, OWN_RSEQ, GuestTest
from tools.sandbox import ROOT


def documented_calls() -> dict[str, int]:
    """The names in the table of docs/host.md, with their numbers."""
    table = (ROOT / "docs" / "host.md").read_text().partition("## System calls")[2]
    cells = [line.split("|")[2] for line in table.splitlines() if line.startswith("| ")]
    macros = subprocess.check_output(["cc", "-E", "-dM", "-"], text=True,
                                     input="#include <sys/syscall.h>")
    numbers = dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))
    return {name: int(numbers[name]) for name in re.findall(r"`(\w+)`", "".join(cells))}


def refusable_calls() -> dict[str, int]:
    """No program's malloc survives an error of brk, and no thread's end one of exit."""
    return {name: number for name, number in documented_calls().items()
            if name not in ("brk", "exit")}


def after_warm_up(confinement: str) -> str:
    """The later loops' code would share a page with the first one's."""
    return f"""
        local old = new_loop()
        run("warm-up", old)
        local second, third = new_loop(), new_loop()
        {confinement}
        run("second", second)
        run("third", third)
        run("old", old)"""


class SystemCalls(GuestTest):
    start = ""

    def script(self, text: str) -> Path:
        return super().script(self.start + text)

    def test_no_page_may_become_executable(self) -> None:
        script = self.script("os.exit(process.deny_write_execute())")
        if self.sandbox.run([self.language.stock, script]).status != 0:
            self.skipTest("this kernel has no PR_SET_MDWE")
        for mode in ({}, EAGER):
            ran = self.check(after_warm_up("process.deny_write_execute()"), ["old"], mode)
            self.assertEqual(ran, {"warm-up", "old"})

    def test_each_call_is_refused_after_warm_up(self) -> None:
        for name, number in refusable_calls().items():
            with self.subTest(name):
                self.check(after_warm_up(f"process.filter({{{number}}}, {errno.EACCES}, 0)"),
                           ["old"], NO_STATS)

    def test_each_call_is_refused_from_the_start(self) -> None:
        for name, number in refusable_calls().items():
            self.forget_relay()
            with self.subTest(name):
                self.check(f"""
                    process.is_native(true)
                    process.filter({{{number}}}, {errno.EPERM}, 0)
                    run "loop"
                    """, [], NO_STATS)

    def test_all_are_refused_at_once(self) -> None:
        numbers = ", ".join(map(str, refusable_calls().values()))
        for error in (errno.ENOSYS, errno.ENOMEM, errno.EINTR, errno.EAGAIN):
            with self.subTest(errno.errorcode[error]):
                self.check(after_warm_up(f"process.filter({{{numbers}}}, {error}, 0)"), ["old"],
                           NO_STATS)

    def test_a_relay_that_can_wait_for_only_one_futex(self) -> None:
        futex_waitv = 449
        self.check(f"""
            process.filter({{{futex_waitv}}}, {errno.ENOSYS}, 0)
            run "first"
            in_child(function() run "child" end)
            run "second"
            """, ["first", "child", "second"])

    def test_the_documented_calls_are_enough(self) -> None:
        numbers = ", ".join(map(str, documented_calls().values()))
        exit_group = 231
        # The first run leaves a relay, which would otherwise inherit the filter.
        self.check('run "loop"', ["loop"])
        for tunables in ({}, OWN_RSEQ):
            self.check(f"""
                process.is_native(true)
                process.filter({{{exit_group}, {numbers}}}, 0, -1)
                run "loop"
                """, ["loop"], OUTPUTS | tunables)


class Threaded(SystemCalls):
    start = "process.start_thread()\n"
