"""Limits that the program lowers once it is running, and memory that it locks."""

import os
import resource
import unittest

from tests.clients.support import OFF
from tests.guest.support import NO_STATS, OUTPUTS, GuestTest

# What each limit leaves to spare, in Lua.
TIGHT = {
    resource.RLIMIT_AS: 'status "VmSize" * 1024',
    resource.RLIMIT_DATA: 'status "VmData" * 1024',
    resource.RLIMIT_NOFILE: "0",
    resource.RLIMIT_NPROC: "0",
    resource.RLIMIT_SIGPENDING: "0",
    resource.RLIMIT_STACK: "64 << 10",
}

RECURSION = """
local function descend(depth, is_last)
  if depth == 0 then report("bottom", process.is_native(is_last)); return 0 end
  return 1 + descend(depth - 1, is_last)
end
for i = 1, 2000 do descend(20, i == 2000) end
"""


class Limits(GuestTest):
    def test_each_is_lowered_after_warm_up(self) -> None:
        for limit, value in TIGHT.items():
            with self.subTest(limit=limit):
                self.check(f"""
                    local old, second, third = new_loop(), new_loop(), new_loop()
                    run("warm-up", old)
                    process.set_limit({limit}, {value})
                    run("second", second)
                    run("third", third)
                    run("old", old)""", ["old"], NO_STATS)

    def test_each_is_lowered_before_the_relay_starts(self) -> None:
        for limit, value in TIGHT.items():
            self.forget_relay()
            with self.subTest(limit=limit):
                self.check(f"""
                    local loop = new_loop()
                    process.is_native(true)
                    process.set_limit({limit}, {value})
                    run("loop", loop)""", [], NO_STATS)

    def test_files_may_not_grow(self) -> None:
        # Through a pipe, since the output would count too.
        launcher = ["bash", "-c", 'set -o pipefail; "$@" 2>/dev/null | cat', "bash"]
        self.check(f"""
            local old = new_loop()
            run("warm-up", old)
            process.set_limit({resource.RLIMIT_FSIZE}, 0)
            for _ = 1, 10 do run "new" end
            run("old", old)""", ["old", "new"], {"TIERUP_RECORD": "recording"}, launcher)

    def test_files_may_be_only_small(self) -> None:
        self.check(f"""
            process.set_limit({resource.RLIMIT_FSIZE}, 1024)
            run "loop"
            """, ["loop"])

    def test_a_threaded_program_lowers_each_before_it_gets_hot(self) -> None:
        for limit, value in TIGHT.items():
            with self.subTest(limit=limit):
                self.check(f"""
                    local loop = new_loop()
                    process.is_native(true)
                    process.start_thread()
                    process.set_limit({limit}, {value})
                    run("loop", loop)""", [], NO_STATS)

    def test_services_do_not_inherit_soft_limits(self) -> None:
        del self.sandbox.environment["TIERUP_SERVER"]
        self.check(f"""
            process.is_native(true)
            process.set_limit({resource.RLIMIT_DATA}, status "VmData" * 1024 + (4 << 20))
            process.set_limit({resource.RLIMIT_STACK}, 128 << 10)
            process.set_limit({resource.RLIMIT_CPU}, 100)
            run "loop"
            """, ["loop"])
        for service in self.sandbox.processes():
            for limit in (resource.RLIMIT_DATA, resource.RLIMIT_CPU):
                soft, hard = resource.prlimit(service, limit)
                self.assertEqual(soft, hard)

    def test_recursion_under_a_smaller_stack(self) -> None:
        self.check(RECURSION + f"""
            process.set_limit({resource.RLIMIT_STACK}, 256 << 10)
            print(descend(150000))""", ["bottom"])

    def test_native_recursion_still_gets_its_budget_of_a_usual_stack(self) -> None:
        script = self.script(RECURSION + 'descend(150000); print(status "VmStk")')
        result, _ = self.run_client([self.language.client, script])
        self.assertGreaterEqual(int(result.stdout), 2048)

    @unittest.skipUnless(os.geteuid() == 0, "only root may lock this much")
    def test_locked_memory_grows_little(self) -> None:
        script = self.script("""
            process.is_native(true)
            process.lock_memory()
            local before = status "VmLck"
            for _ = 1, 5 do run "loop" end
            print(status "VmLck" - before)""")
        # A failure must not take the machine's memory.
        command = ["prlimit", f"--as={1 << 30}", self.language.client, script]
        (interpreted, _), (compiled, native) = (
            self.run_client(command, mode) for mode in (OFF, OUTPUTS))
        self.assertEqual(native, {"loop"})
        kib = [int(result.stdout.split()[-1]) for result in (interpreted, compiled)]
        self.assertLess(kib[1] - kib[0], 1024)
