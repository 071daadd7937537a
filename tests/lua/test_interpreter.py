"""tierup-lua stands in for lua5.4: arguments, modules, exit codes and Ctrl-C."""

import signal
import time

from tests.clients.support import EAGER, wait_for_file
from tests.lua.support import HOT_LOOP, REACHED, LuaTest
from tools.languages import LUA
from tools.sandbox import BIN, Process

WITH_MODULES = EAGER | {"LUA_CPATH": str(BIN.parent / "tests" / "lua" / "?.so")}


class SharedDaemonTest(LuaTest):
    uses_shared_daemon = True


class CommandLine(SharedDaemonTest):
    def test_options(self) -> None:
        self.sandbox.write("greeting.lua", "return {text = 'hello'}")
        for arguments in (
            ["-v"],
            ["-e", "x = 1", "-e", "print(x, _VERSION)"],
            ["-l", "greeting", "-e", "print(greeting.text)"],
            ["-l", "g=greeting", "-e", "print(g.text)"],
            ["-l", "missing"],
            ["-W", "-e", "warn('careful')"],
            ["-e"],
            ["--unknown"],
            ["missing.lua"],
        ):
            with self.subTest(arguments):
                self.assert_like_stock(arguments)

    def test_script_arguments(self) -> None:
        script = self.sandbox.write("echo.lua", "print(#arg, arg[0], arg[-1], arg[1], ...)")
        self.assert_like_stock([script, "one", "", "-v", "two words"])
        self.assert_like_stock(["-W", "--", script, "-e"])

    def test_standard_input(self) -> None:
        self.assert_ran_natively(self.assert_like_stock([], EAGER, stdin=HOT_LOOP))
        self.assert_like_stock(["-", "argument"], stdin="print(...)")
        self.assert_like_stock(["-e", "print(io.read('n', 'a'))"], stdin="12 and the rest")

    def test_interactive_mode(self) -> None:
        lines = "n = 0\nfor i = 1, 1000 do\nn = n + i end\nn\nerror('oops')\nn // 0\n1 + 1\n"
        result = self.assert_like_stock(["-i"], EAGER, stdin=lines)
        self.assertIn("500500", result.stdout)
        self.assert_ran_natively(result)

    def test_lua_variables(self) -> None:
        variables = {"LUA_INIT": "print('first')", "LUA_PATH_5_4": "here/?.lua;;"}
        self.assert_like_stock(["-e", "print(package.path)"], variables)
        self.assert_like_stock(["-E", "-e", "print(package.path)"], variables)

    def test_every_way_out_has_its_exit_code_and_writes_statistics(self) -> None:
        for ending, status in (
            ("", 0),
            ("os.exit(7)", 7),
            ("os.exit(false)", 1),
            ("os.exit(true, true)", 0),
            ("for i = 1, 1000 do if i == 900 then os.exit(3, true) end end", 3),
            ("for i = 1, 1000 do sum = sum + (i < 900 and i or {}) end", 1),
            ("error({})", 1),
        ):
            with self.subTest(ending):
                result = self.assert_like_stock(["-e", HOT_LOOP + ending], EAGER)
                self.assertEqual(result.status, status)
                self.assert_ran_natively(result)

    def test_perf_map_names_regions_only_on_request(self) -> None:
        script = self.sandbox.write("mapped.lua", HOT_LOOP + """
            local path = "/tmp/perf-" .. io.open("/proc/self/stat"):read("n") .. ".map"
            print(io.open(path) and io.open(path):read("a"), os.remove(path))""")
        asked, plain = (
            self.sandbox.run([LUA.client, script], environment=EAGER | {"TIERUP_PERF_MAP": switch})
            for switch in ("on", ""))
        self.assertRegex(asked.stdout, r"(?m)^0x[0-9a-f]+ [0-9a-f]+ .*mapped\.lua:\d+ at \d+$")
        self.assertNotIn("mapped", plain.stdout)

    def test_statistics_have_the_documented_fields(self) -> None:
        fields = {
            "regions_installed", "cache_hits", "native_entries", "side_exits", "invalidations",
            "compile_failures",
        }
        self.assertLessEqual(fields, set(self.assert_like_stock(["-e", "print(1)"]).stats))


class Modules(SharedDaemonTest):
    def test_search_paths(self) -> None:
        self.assert_like_stock(["-e", "print(package.path, package.cpath, package.config)"])

    def test_standard_library_has_the_same_names(self) -> None:
        self.assert_like_stock(["-e", """
            local names = {}
            for library, members in pairs(package.loaded) do
              for name in pairs(members) do names[#names + 1] = library .. "." .. name end
            end
            table.sort(names)
            print(table.concat(names, "\\n"))
        """])

    def test_lpeg_calls_back_into_hot_code(self) -> None:
        self.assert_ran_natively(self.assert_like_stock(["-e", """
            local lpeg = require "lpeg"
            local number = lpeg.R("09") ^ 1 / function(digits) return tonumber(digits) * 2 end
            local sum = lpeg.Cf(number * ("," * number) ^ 0, function(a, b) return a + b end)
            for i = 1, 200 do print(sum:match(("12,"):rep(i) .. i)) end
        """], EAGER))

    def test_many_states_on_many_threads(self) -> None:
        chunk = HOT_LOOP.replace("print(sum)", "return sum")
        result = self.assert_like_stock(
            ["-e", f"print(require 'states'([[{chunk}]], 16))"],
            WITH_MODULES)
        self.assertEqual(len(result.stdout.split()), 16, result.stderr)
        self.assertGreaterEqual(result.stats["native_entries"], 16)

    def test_allocator_of_the_host_sees_every_block_and_can_refuse(self) -> None:
        chunk = """
            local kept = {}
            for i = 1, count do
              local record = {}
              record.name, record.next = "item" .. i, function() return i end
              kept[i] = record
            end
            return #kept"""
        result = self.assert_like_stock(["-e", f"""
            for _, isSetLater in ipairs({{false, true}}) do
              for _, count in ipairs({{5000, 500000}}) do
                local chunk = "local count = " .. count .. [[{chunk}]]
                local outcome, unknown = require "allocators"(chunk, 4 << 20, isSetLater)
                print(outcome, math.abs(unknown) <= (isSetLater and 4096 or 0))
              end
            end"""], WITH_MODULES)
        self.assertEqual(result.stdout, "5000\ttrue\nnot enough memory\ttrue\n" * 2)
        self.assert_ran_natively(result)

    def test_sdk_starts_no_thread(self) -> None:
        self.assert_ran_natively(self.assert_like_stock(["-e", HOT_LOOP + """
            print(io.open("/proc/self/status"):read("a"):match("Threads:%s*%d+"))"""], EAGER))

    def test_lfs(self) -> None:
        self.sandbox.write("five", "bytes")
        result = self.assert_like_stock(["-e", """
            local lfs, total = require "lfs", 0
            for _ = 1, 200 do
              for name in lfs.dir(".") do
                if name == "five" then total = total + lfs.attributes(name).size end
              end
            end
            print(total)
        """], EAGER)
        self.assertEqual(result.stdout, "1000\n")
        self.assert_ran_natively(result)


class CtrlC(SharedDaemonTest):
    def assert_interrupts(self, spin: str) -> None:
        """`spin` defines spin(n), which is hot after spin(20) and does not return for n = 200."""
        script = self.sandbox.write("spin.lua", f"""{REACHED}{spin}
            for _ = 1, 50 do spin(20) end
            reached "hot"
            spin(200)
        """)

        def interrupt(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "hot")
            # Only makes it likely that the signal finds native code; any moment must do.
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)

        result = self.sandbox.run([LUA.client, script], environment=EAGER, meanwhile=interrupt)
        self.assertEqual(result.status, 1, result.stderr)
        self.assertRegex(result.stderr, r"(?s)interrupted!\nstack traceback:.*main chunk")
        self.assert_ran_natively(result)

    def test_while_loop(self) -> None:
        self.assert_interrupts("""
            local function spin(n)
              local i = 0
              while i ~= n do i = (i + 1) % 100 end
            end""")

    def test_for_loop(self) -> None:
        self.assert_interrupts("""
            local function spin(n)
              local x = 0.5
              for _ = 1, n < 100 and n or math.maxinteger do x = x * 0.9 + 1 end
              return x
            end""")

    def test_recursion(self) -> None:
        self.assert_interrupts("""
            local function spin(n)
              if n < 2 then return n end
              return spin(n - 1) + spin(n - 2)
            end""")

    def test_tail_calls(self) -> None:
        self.assert_interrupts("""
            local function spin(n, i)
              if i == n then return end
              return spin(n, ((i or 0) + 1) % 100)
            end""")
