"""Lua takes at most stock's memory + 10% + 8 MB, in tierup-lua and in a host of the library."""

from pathlib import Path

from tests.clients.support import OFF, WAITING
from tests.lua.support import HOT_LOOP, LuaTest
from tools.languages import DROP_IN_LUA, LUA, STOCK_LUA
from tools.sandbox import BIN, Command, Result
from tools.verdict import difference, memory_fault

PROGRAMS = Path(__file__).parent / "memory"
HOSTS = BIN.parent / "tests" / "lua"


class MemoryTest(LuaTest):
    uses_shared_daemon = True

    def assert_keeps_up(self, stock: Result, result: Result) -> None:
        self.assertEqual(stock.status, 0, stock.stdout + stock.stderr)
        if fault := difference(stock, result) or memory_fault(stock, result):
            self.fail(fault)


class Programs(MemoryTest):
    def test_each_keeps_to_the_limit(self) -> None:
        for program in sorted(PROGRAMS.glob("*.lua")):
            with self.subTest(program.name):
                stock = self.sandbox.measure([LUA.stock, program])
                self.assert_keeps_up(stock, self.sandbox.measure([LUA.client, program]))
                waiting = self.sandbox.measure([LUA.client, program], environment=WAITING)
                self.assert_keeps_up(stock, waiting)
                self.assert_ran_natively(waiting)

    def test_only_a_constructor_that_wastes_loses_its_later_keys(self) -> None:
        for fields, invalidations in ((17, 0), (0, 1)):
            with self.subTest(fields=fields):
                result = self.assert_like_stock(["-e", f"""
                    local names, kept = {{}}, {{}}
                    for i = 1, 17 do names[i] = "field" .. i end
                    for i = 1, 30000 do
                      local record = {{}}
                      for k = 1, 17 - (i // 20000) * (17 - {fields}) do record[names[k]] = k end
                      kept[i] = record
                    end
                    print(#kept)"""], WAITING)
                self.assert_ran_natively(result)
                self.assertEqual(result.stats["invalidations"], invalidations)

    def test_a_hot_loop_gets_code_when_memory_is_taken(self) -> None:
        result = self.assert_like_stock(["-e", """
            local source, kept = "for i = 1, ... do end " .. ("x = 1 "):rep(3000), {}
            for n = 1, 100 do kept[n] = load(source) kept[n](150) end
            kept[100](1000000)"""], WAITING)
        self.assert_ran_natively(result)

    def test_a_small_limit_on_data_from_the_start(self) -> None:
        script = self.sandbox.write("hot.lua", HOT_LOOP)
        stock, result = (
            self.sandbox.run(["prlimit", "--data=4000000:", program, script])
            for program in (LUA.stock, LUA.client))
        self.assertEqual(stock.status, 0)
        self.assertIsNone(difference(stock, result))


class Pace(MemoryTest):
    def share_of_collections(self, start: str, now_and_then: str = "") -> float:
        """How many a small heap gets, for each that it gets in stock."""
        program = f"""{start}
            local weak, collections = setmetatable({{}}, {{__mode = "v"}}), 0
            for i = 1, 300000 do
              last = {{i}}
              if not weak[1] then weak[1], collections = {{}}, collections + 1 end
              if i % 20 == 0 then {now_and_then} end
            end
            print(collections)"""
        stock, ours = (int(self.sandbox.run([each, "-e", program], environment=OFF).stdout)
                       for each in (LUA.stock, LUA.client))
        return ours / stock

    def test_a_small_heap_is_collected_less_often(self) -> None:
        for mode in ("generational", "incremental"):
            self.assertLess(self.share_of_collections(f"collectgarbage('{mode}')"), 0.2, mode)

    def test_but_not_if_the_program_could_mind(self) -> None:
        for start, now_and_then in (
            ("collectgarbage('generational', 21)", ""),
            ("collectgarbage('incremental', 190)", ""),
            ("collectgarbage('count')", ""),
            ("collectgarbage('step')", ""),
            ("", "io.open('/dev/null')"),
        ):
            self.assertGreater(self.share_of_collections(start, now_and_then), 0.7, start)


class Hosts(MemoryTest):
    def run_host(self, host: str, task: str) -> tuple[Result, ...]:
        """On stock's library, on ours, and on ours with nothing left to timing."""
        command: Command = [HOSTS / f"host_{host}", task]
        ours = {"LD_LIBRARY_PATH": str(DROP_IN_LUA)}
        return tuple(self.sandbox.measure(command, environment=variables)
                     for variables in ({"LD_LIBRARY_PATH": str(STOCK_LUA)}, ours, ours | WAITING))

    def assert_host_keeps_up(self, host: str, *tasks: str) -> None:
        for task in tasks:
            with self.subTest(task):
                stock, free, waiting = self.run_host(host, task)
                self.assert_keeps_up(stock, free)
                self.assert_keeps_up(stock, waiting)
                self.assert_ran_natively(waiting)

    def test_limits_that_are_set_later(self) -> None:
        self.assert_host_keeps_up("limits", "address-space", "data")

    def test_what_lua_has_freed_is_there_for_the_host(self) -> None:
        self.assert_host_keeps_up("limits", "malloc", "pinned")

    def test_what_the_host_has_freed_does_not_stay_beside_the_heap(self) -> None:
        self.assert_host_keeps_up("limits", "host-first")

    def test_nothing_is_reserved_that_mlockall_or_a_core_dump_would_take(self) -> None:
        stock, _, waiting = self.run_host("limits", "mapped")
        self.assertLess(int(waiting.stdout), int(stock.stdout) * 1.1 + 8000)
        self.assert_ran_natively(waiting)

    def test_quota_hears_of_blocks_from_before_it_was_set(self) -> None:
        self.assert_host_keeps_up("quota", "wraps", "replaces")

    def test_workloads(self) -> None:
        self.assert_host_keeps_up(
            "workloads", "short-lived", "long-lived", "threads", "migrants", "at-exit", "hook")

    def test_what_one_state_has_freed_serves_the_others(self) -> None:
        self.assert_host_keeps_up("workloads", "survivors", "large-survivors", "small-after-large")

    def test_address_sanitizer_finds_nothing(self) -> None:
        stock, free, waiting = self.run_host("sanitized", "behaves")
        self.assertEqual((stock.status, stock.stderr), (0, ""))
        self.assertIsNone(difference(stock, free) or difference(stock, waiting))
        self.assert_ran_natively(waiting)

    def test_address_sanitizer_finds_the_hosts_own_fault(self) -> None:
        for result in self.run_host("sanitized", "overflows"):
            self.assertIn("heap-buffer-overflow", result.stderr)
