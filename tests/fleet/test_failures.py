"""Each part is killed or frozen at each phase of a run. The output never changes."""

import itertools
import os
import signal
from collections.abc import Callable
from pathlib import Path

from tests.clients.support import wait_for_file, wait_until
from tests.fleet.support import FleetTest, Replica, free_port
from tests.fleet.test_operation import worker_of
from tests.lua.support import REACHED
from tools.languages import LUA
from tools.sandbox import Process, Result
from tools.verdict import difference

PHASES = ("start", "profiling", "native", "exit")
# It waits at the phase that its argument names.
PROGRAM = REACHED + """
local function phase(name)
  if name == arg[1] then
    reached "struck"
    repeat local file = io.open("go-on") until file or not os.execute("sleep 0.005")
  end
end
local function work(k, steps)
  local source = "local s = 0 for i = 1, ... do s = s + i % " .. k .. " end return s"
  print(load(source)(steps))
end
phase "start"
work(2, 500)
work(3, 5000)
phase "profiling"
for k = 4, 12 do work(k, 1000000) end
phase "native"
for k = 13, 16 do work(k, 1000000) end
work(17, 5000)
phase "exit"
"""


class Failures(FleetTest):
    def run_struck(self, phase: str, variables: dict[str, str], strike: Callable[[], None],
                   program: str = PROGRAM) -> Result:
        script = self.sandbox.write("phases.lua", program)
        for name in ("struck", "go-on"):
            (self.sandbox.folder / name).unlink(missing_ok=True)

        def meanwhile(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "struck")
            strike()
            self.sandbox.write("go-on", "")

        result = self.sandbox.run(
            [LUA.client, script, phase], environment=variables, meanwhile=meanwhile, timeout=60)
        self.assertIsNone(difference(self.sandbox.run([LUA.stock, script]), result))
        return result

    def relays_of(self, replica: Replica) -> list[int]:
        socket = replica.address.removeprefix("unix:").encode()
        commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
                    for pid in self.sandbox.processes()}
        return [pid for pid, words in commands.items()
                if words[0].endswith(b"tierup-relay") and socket in words]

    def test_every_part_at_every_phase(self) -> None:
        for part, fate, phase in itertools.product(
            ("daemon", "worker", "relay", "redis"), (signal.SIGKILL, signal.SIGSTOP), PHASES
        ):
            with self.subTest(part=part, fate=fate.name, phase=phase):
                port = free_port()
                redis = self.start_redis(port)
                replica = self.start(f"{part}{fate}{phase}",
                                     *self.sharing(f"redis://127.0.0.1:{port}"))
                self.hit_rate(replica)
                victim = {"daemon": replica.process.pid, "worker": worker_of(replica),
                          "relay": self.relays_of(replica)[0], "redis": redis.pid}[part]
                self.run_struck(phase, {"TIERUP_SERVER": replica.address},
                                lambda: os.kill(victim, fate))
                replica.kill()
                redis.kill()

    def test_one_replica_takes_over_from_another(self) -> None:
        port = free_port()
        flags = self.tls_flags(port, self.certify("daemon"))
        first = self.start("first", *flags)
        second: list[Replica] = []

        def swap() -> None:
            first.kill()
            second.append(self.start("second", *flags, "--log-level=debug"))

        # New code keeps getting hot until the second replica has compiled some.
        program = PROGRAM + """
            for k = 100, arg[1] and math.maxinteger or 0 do
              load("local s = 0 for i = 1, 300000 do s = s + i % " .. k .. " end")()
              local log = io.open("second/daemon.log")
              if log:read("a"):find("bytes") then break end
              log:close()
            end"""
        self.run_struck("native", self.tls_client(port, self.certify("red")), swap, program)
        wait_until(lambda: "bytes" in second[0].log, "a compile")
