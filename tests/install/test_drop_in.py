"""The drop-in libraries have the system's interface, and speed up a host as it is."""

import json
import os
import signal
from pathlib import Path

from tests.clients.support import EAGER, GDB_SYMBOLS, wait_until
from tests.install.support import BUILD, InstallTest
from tools.lighttpd import SCRIPTS, Lighttpd

PATHS = [f"/{script}/{'x' * length}" for length in range(12) for script in SCRIPTS]


def await_state(pid: int, state: str) -> None:
    status = Path(f"/proc/{pid}/status")
    wait_until(lambda: f"State:\t{state}" in status.read_text(), f"state {state} of {pid}")


def stop(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    await_state(pid, "T")


class DropIn(InstallTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.install(self.sandbox.folder / "prefix", "daemon", "lua")
        self.library = self.prefix / "lib" / "tierup" / "lua" / "liblua5.4.so.0"

    def exports(self, library: str | Path) -> set[str]:
        listed = self.succeed(["nm", "--dynamic", "--defined-only", "--just-symbols", library])
        # Only GNU ld also lists the version as a symbol.
        return set(listed.stdout.split()) - {"LUA_5.4"}

    def systems(self, library: str) -> set[str]:
        return self.exports(self.succeed(["cc", f"-print-file-name={library}"]).stdout.strip())

    def test_symbols_and_versions_are_the_systems(self) -> None:
        system = self.systems("liblua5.4.so.0")
        self.assertIn("lua_newstate@@LUA_5.4", system)
        # Debian 12's Lua is older than this function.
        added = {"lua_closethread", *GDB_SYMBOLS}
        self.assertEqual(self.exports(self.library),
                         system | {f"{name}@@LUA_5.4" for name in added})

    def test_cxx_library_has_each_function_with_both_linkages(self) -> None:
        plain = self.exports(self.library)
        both = self.exports(self.library.with_name("liblua5.4-c++.so.0"))
        self.assertLessEqual(plain | self.systems("liblua5.4-c++.so.0"), both)
        self.assertEqual(len(both - plain), len(plain) - len({"lua_ident", *GDB_SYMBOLS}))

    def test_errors_are_exceptions_for_a_host_of_the_cxx_library(self) -> None:
        plain, mangled = (BUILD / "tests" / "lua" / f"host_{name}"
                          for name in ("exceptions", "mangled"))
        # Debian 12's library has C linkage, and Debian 13's has C++'s.
        has_c_linkage = "lua_newstate@@LUA_5.4" in self.systems("liblua5.4-c++.so.0")
        expected = self.succeed([plain if has_c_linkage else mangled]).stdout
        for host in (plain, mangled):
            stats = self.sandbox.folder / f"{host.name}.json"
            ours = self.sandbox.run([host], environment=EAGER | {
                "LD_LIBRARY_PATH": str(self.library.parent), "TIERUP_STATS": str(stats)})
            self.assertEqual(ours.stdout, expected)
            self.assertGreater(json.loads(stats.read_text())["native_entries"], 0)

    def test_it_brings_no_allocator_or_other_library(self) -> None:
        headers = self.succeed(["readelf", "--dynamic", self.library]).stdout
        self.assertIn("Library soname: [liblua5.4.so.0]", headers)
        self.assertNotRegex(headers, r"Shared library: \[(?!libc\.|libm\.|ld-linux)")

    def test_each_worker_of_lighttpd_runs_native_code(self) -> None:
        with Lighttpd(self.sandbox, {}) as stock:
            expected = [stock.get(path) for path in PATHS]
        stats = self.sandbox.folder / "stats-%p.json"
        server = self.enterContext(Lighttpd(self.sandbox, EAGER | {
            "LD_LIBRARY_PATH": str(self.library.parent), "TIERUP_STATS": str(stats)}))
        workers = server.workers()
        # One worker runs at a time, and the parent cannot replace it when it ends.
        for pid in (server.process.pid, *workers):
            stop(pid)
        for worker in workers:
            os.kill(worker, signal.SIGCONT)
            self.assertEqual([server.get(path) for path in PATHS], expected)
            os.kill(worker, signal.SIGTERM)
            await_state(worker, "Z")
            counters = json.loads(stats.with_stem(f"stats-{worker}").read_text())
            self.assertGreater(counters["native_entries"], 0)
            self.assertEqual(counters["compile_failures"], 0)
