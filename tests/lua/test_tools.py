"""The generator, the shrinker and the benchmark runner, whose faults would hide others."""

import re
import sys
from xml.etree import ElementTree

from tests.fuzz.__main__ import COLLECT_ALWAYS, Setup
from tests.fuzz.generator import generate
from tests.fuzz.shrink import shrink
from tests.lua.support import HOT_LOOP, LuaTest
from tools.languages import LUA
from tools.sandbox import BIN, ROOT, Result
from tools.verdict import difference

SEEDS = range(200)
LUA_OPCODES = 83


class ToolTest(LuaTest):
    def run_module(self, *arguments: str) -> Result:
        return self.sandbox.run(
            [sys.executable, "-m", *arguments], environment={"TIERUP_BIN_DIR": str(BIN)}, cwd=ROOT)


class Generator(ToolTest):
    def test_seed_gives_the_same_program_in_another_process(self) -> None:
        shown = self.run_module("tests.fuzz", "lua", "--show", "7").stdout
        self.assertEqual(shown, generate(LUA, 7))

    def test_programs_end_and_print_the_same_each_time(self) -> None:
        for seed in SEEDS:
            file = self.sandbox.write(f"{seed}.lua", generate(LUA, seed))
            first, second = (self.sandbox.run([LUA.stock, file]) for _ in range(2))
            self.assertEqual(first.status, 0, first.stderr)
            self.assertIsNone(difference(first, second), seed)
            self.assertNotRegex(first.stdout, r"(?i)nan|: 0x[0-9a-f]{8}", seed)

    def test_programs_cover_the_instruction_set(self) -> None:
        opcodes = set()
        for seed in SEEDS:
            program = generate(LUA, seed)
            listing = self.sandbox.run(["luac5.4", "-l", "-p", "-"], stdin=program).stdout
            opcodes.update(re.findall(r"\]\t([A-Z0-9]+)", listing))
        # LOADKX takes a function with 131,072 constants: see cases/many_constants.lua.
        self.assertEqual(len(opcodes | {"LOADKX"}), LUA_OPCODES, sorted(opcodes))


class Fuzzer(LuaTest):
    def test_forces_a_collection_at_each_allocation_only_on_request(self) -> None:
        program = """
            local weak, survivors = setmetatable({}, {__mode = "v"}), 0
            for _ = 1, 100 do
              weak[1] = {}
              local _, _ = {}, {}
              survivors = survivors + #weak
            end
            print(survivors > 50)"""
        for mode in (None, *COLLECT_ALWAYS):
            result = self.sandbox.run([*Setup(LUA, (), None, mode).client(1), "-"], stdin=program)
            self.assertEqual(result.stdout, "false\n" if mode else "true\n", mode)


class Shrinker(LuaTest):
    def test_keeps_only_what_the_failure_needs(self) -> None:
        program = (
            "local unused = 1\n"
            "local x = 41\n"
            "if unused then\n"
            "  for i = 1, 3 do\n"
            "    print(x + (unused * 1))\n"
            "  end\n"
            "end\n"
            "print('done')\n"
        )
        smallest = shrink(
            program, lambda text: "42" in self.sandbox.run([LUA.stock, "-"], stdin=text).stdout)
        self.assertEqual(smallest, "local x = 41\nprint(x + 1)\n")


class Benchmarks(ToolTest):
    def bench(self, program: str, *options: str) -> Result:
        self.sandbox.write("sample.lua", program)
        return self.run_module("bench", "--suite", str(self.sandbox.folder), "--runs=1", *options)

    def test_prints_a_ratio_for_each_column(self) -> None:
        result = self.bench(HOT_LOOP, "--columns=cold,warm,off", "--daemon=--region-mode hottrace")
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"\| sample +\| +[\d.]+ s( \| +[\d.]+x){4} \|")
        self.assertRegex(result.stdout, r"\| worst: applications \| +( \| +sample [\d.]+x){4} \|")
        self.assertRegex(result.stdout, r"\| sample +\| +[\d.]+( \| +[\d.]+, [\d.]+){2} \|")

    def test_columns_that_run_together_give_cpu_times(self) -> None:
        result = self.bench(f"{HOT_LOOP} os.execute 'sleep 2'", "--columns=cold,warm", "--together")
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"\| sample +\| +0\.\d+ s( \| +[\d.]+x){2} \|")

    def test_chart_has_the_means_of_the_table(self) -> None:
        chart = self.sandbox.folder / "chart.svg"
        result = self.bench(
            HOT_LOOP, "--columns=warm", "--daemon=--no-simplify", f"--chart={chart}")
        means = [f"{each}, worst {each}"
                 for each in re.findall(r"[\d.]+x", re.findall(r"mean: .*", result.stdout)[0])]
        texts = [element.text for element in ElementTree.parse(chart).iterfind(".//{*}text")]
        self.assertEqual(
            texts[1:], ["Lua: applications", "warm", means[0], "no-simplify", means[1]])

    def test_wrong_output_is_a_failure(self) -> None:
        result = self.bench("print(os.getenv 'TIERUP_MODE')", "--columns=off")
        self.assertEqual(result.status, 1)
        self.assertRegex(result.stdout, r"(?s)\| +fails \|.*stdout differs")
