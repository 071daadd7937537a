"""How native code follows a program that changes, and what the optimizer makes of real loops."""

import re

from tests.clients.support import EAGER
from tests.lua.support import LuaTest
from tools.languages import LUA
from tools.sandbox import BIN, ROOT


class PolicyTest(LuaTest):
    uses_shared_daemon = True

    def stats_of(self, program: str, **environment: str) -> dict[str, int]:
        result = self.assert_like_stock(["-e", program], EAGER | environment)
        self.assert_ran_natively(result)
        return result.stats


class Exits(PolicyTest):
    def test_hot_exit_leads_to_a_region_that_covers_it(self) -> None:
        stats = self.stats_of("""
            local values, sum = {1, 2.5}, 0
            for i = 1, 100000 do sum = sum + values[i < 1000 and 1 or i % 2 + 1] end
            print(sum)""")
        self.assertGreater(stats["recompiles"], 0)
        self.assertLess(stats["side_exits"], 100)

    def test_rare_exit_does_not(self) -> None:
        stats = self.stats_of("""
            local sum = 0
            for i = 1, 100000 do sum = sum + (i == 5000 and #arg or 1) end
            print(sum)""")
        self.assertGreater(stats["side_exits"], 0)
        self.assertEqual(stats["recompiles"], 0)

    def test_code_that_never_settles_is_not_recompiled_for_ever(self) -> None:
        stats = self.stats_of("""
            local sum = 0
            for round = 1, 3000 do
              step = load("return function(x) return x + " .. round .. " end")()
              for _ = 1, 3 do sum = step(sum) end
            end
            print(sum)""")
        self.assertLess(stats["requests"], 40)


class Assumptions(PolicyTest):
    def test_change_invalidates_the_running_region(self) -> None:
        stats = self.stats_of("""
            function weigh(i) return i end
            local sum = 0
            for i = 1, 1000 do
              sum = sum + weigh(i)
              rawset(_G, i == 500 and "weigh" or "other", math.sqrt)
            end
            print(sum)""")
        self.assertGreater(stats["invalidations"], 0)

    def test_change_to_another_field_does_not(self) -> None:
        stats = self.stats_of("""
            function weigh(i) return i end
            local sum = 0
            for i = 1, 1000 do
              sum = sum + weigh(i)
              rawset(_G, "other", i)
            end
            print(sum)""")
        self.assertEqual(stats["invalidations"], 0)

    def test_changing_field_has_a_known_slot_until_its_table_gets_a_key(self) -> None:
        for key, invalidations in (("other", 1), ("total", 0)):
            stats = self.stats_of(f"""
                local state = {{total = 0.5}}
                local function add(i) state.total = state.total + i end
                for i = 1, 1000 do add(i) end
                state.{key} = 0.5
                add(1)
                print(state.total)""")
            self.assertEqual(min(stats["invalidations"], 1), invalidations, key)


class GeneratedCode(PolicyTest):
    def requests_for_copies(self, start: str, padding: int = 0) -> int:
        return self.stats_of(f"""{start}
            local text = "return function(s) for i = 1, 500 do s = s + i end return s end"
            for _ = 1, 6 do
              print(load(text .. (" "):rep({padding}))()(0))
              collectgarbage()
            end""")["requests"]

    def test_copy_finds_the_code_of_one_that_is_garbage(self) -> None:
        self.assertLess(self.requests_for_copies(""), 6)

    def test_but_not_if_that_is_large_or_the_program_counts_its_memory(self) -> None:
        self.assertGreaterEqual(self.requests_for_copies("", padding=200000), 6)
        self.assertGreaterEqual(self.requests_for_copies("collectgarbage('count')"), 6)


class CodeLimit(PolicyTest):
    MANY_LOOPS = """
        local loops = {}
        for k = 1, 60 do
          loops[k] = load("local s = 0 for i = 1, 200 do s = s + i % " .. k .. " end return s")
        end
        for _ = 1, 3 do for k = 1, #loops do print(loops[k]()) end end"""

    def test_cold_code_is_evicted_past_the_limit(self) -> None:
        stats = self.stats_of(self.MANY_LOOPS, TIERUP_CODE_LIMIT_KB="4")
        self.assertGreater(stats["evictions"], 0)

    def test_nothing_is_evicted_below_it(self) -> None:
        self.assertEqual(self.stats_of(self.MANY_LOOPS)["evictions"], 0)


class Optimizer(PolicyTest):
    def test_short_lived_vectors_are_not_allocated(self) -> None:
        program = """
            local Vector = {}
            local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
            Vector.__add = function(a, b) return vector(a.x + b.x, a.y + b.y) end
            local function walk(steps)
              local position = vector(0.0, 0.0)
              for _ = 1, steps do position = position + vector(0.5, 1.5) end
              return position.x
            end
            for _ = 1, 20 do walk(100) end
            collectgarbage("stop")
            local before = collectgarbage("count")
            print(walk(100000), (collectgarbage("count") - before) // 16)"""
        result = self.sandbox.run([LUA.client, "-e", program], environment=EAGER)
        self.assert_ran_natively(result)
        self.assertEqual(result.stdout, "50000.0\t0.0\n")

    def test_loop_that_waits_for_a_finalizer_ends(self) -> None:
        self.stats_of("""
            for round = 1, 20 do
              local isDone = false
              setmetatable({}, {__gc = function() isDone = true end})
              repeat local _ = {round} until isDone
            end
            print("done")""")

    def hir_of(self, statement: str) -> str:
        """The optimized code of a loop around the statement."""
        recording = self.sandbox.folder / "recording"
        self.stats_of(f"""
            local joiner = setmetatable({{}}, {{__concat = function() return "" end}})
            local kept = {{}}
            for i = 1, 300 do {statement} end
            print(#kept)""", TIERUP_RECORD=str(recording))
        return self.sandbox.run([BIN / "tierup", "compile", recording]).stdout

    def test_concatenation_needs_no_frame_unless_a_metamethod_runs(self) -> None:
        self.assertIn("call concatenate ", self.hir_of('kept[i] = "a" .. i .. 0.5'))
        self.assertNotIn("call concatenate ", self.hir_of('kept[i] = "a" .. joiner'))

    def test_upvalue_is_read_in_place_unless_it_was_seen_open(self) -> None:
        in_place = "call closed_cell "
        closure = "local function get() return i end"
        self.assertRegex(self.hir_of(f"{closure} kept[i] = get; last = i > 1 and kept[i - 1]()"),
                         in_place)
        self.assertNotRegex(self.hir_of(f"{closure} kept[i] = get; last = get()"), in_place)

    def test_closure_is_not_made_unless_it_escapes_or_outlives_its_variable(self) -> None:
        def allocated(statement: str) -> set[str]:
            return set(re.findall(r"= allocate (\w+)", self.hir_of(statement)))
        closure = "local function get() return i end"
        self.assertEqual(allocated(f"{closure} kept[i] = get()"), set())
        self.assertEqual(allocated(f"{closure} kept[i] = get"),
                         {"new_small_closure", "open_upvalue"})
        self.assertIn("open_upvalue", allocated(
            "local get do local own = i; get = function() return own end end kept[i] = get()"))

    def test_small_objects_are_allocated_inline_and_large_ones_by_a_helper(self) -> None:
        variables = "a, b, c, d, e, f, g"
        for helper, value in (
            ("new_small_table", "{i, i, i, i}"), ("new_table", "{i, i, i, i, i}"),
            ("new_small_table", "{x = i}"), ("new_table", "{i, x = i}"),
            ("new_small_closure", "function() return a end"),
            ("new_closure", f"function() return {variables} end"),
        ):
            self.assertIn(f"allocate {helper} ",
                          self.hir_of(f"local {variables}; kept[i] = {value}"))

    def test_but_none_is_in_a_function_that_makes_many(self) -> None:
        self.assertNotIn("allocate new_small", self.hir_of("kept[i] = {i}; last = {i} " * 20))

    def test_field_has_an_inline_cache_unless_its_tables_keys_keep_changing(self) -> None:
        def searches(other_key: str) -> set[int]:
            hir = self.hir_of(f"kept[i] = load('return {{x = 1, ' .. {other_key} .. ' = 2}}')().x")
            literals = dict(re.findall(r"(v\d+) = int (\d+)", hir))
            return {int(literals[way]) for way in re.findall(r"call find_field .*, (v\d+)", hir)}
        probe, present = 0, 2
        self.assertEqual(searches("'y'"), {present})
        self.assertEqual(searches("'y' .. i % 7"), {probe})

    def test_text_functions_need_no_frame_for_plain_arguments(self) -> None:
        for helper, plain, other in (
            ("search", "string.match('a' .. i, '%d+')", "string.match(i, '%d+')"),
            ("lacks_match", "string.gsub('a' .. i, 'b', 'c')", "string.gsub(i, 'b', 'c')"),
            ("format_plainly", "string.format('%d', i)", "string.format('%3d', i)"),
            ("plain_text", "tostring(i)", "tostring(i / 3)"),
            ("join_array", "table.concat({i, i})", "table.concat(joiner)"),
        ):
            with self.subTest(helper):
                self.assertIn(f"call {helper} ", self.hir_of(f"kept[i] = {plain}"))
                self.assertNotIn(f"call {helper} ", self.hir_of(f"kept[i] = {other}"))

    def test_search_with_open_results_exits_only_if_their_number_was_misjudged(self) -> None:
        for pattern in ("'a(', 1, true", "'%((%d)'", "'[(]'"):
            stats = self.stats_of(f"""
                local function find(s) return s:find({pattern}) end
                local sum = 0
                for i = 1, 20000 do sum = sum + select("#", find("a(" .. i)) end
                print(sum)""")
            self.assertEqual(stats["recompiles"] > 0, pattern == "'[(]'", pattern)
            self.assertLess(stats["side_exits"], 500)

    def test_inlined_frame_calls_a_lua_function_in_its_tail_directly(self) -> None:
        long = f"load('return function(n) {'n = n + 1 ' * 300} return n end')()"
        loop = "f = f or CALLEE; kept[i] = (function(x) return f(x) end)(i)"
        self.assertIn("call_vm tail_call_lua", self.hir_of(loop.replace("CALLEE", long)))
        self.assertNotIn("call_vm tail_call_lua", self.hir_of(loop.replace("CALLEE", "tostring")))

    def test_caller_moves_the_frame_of_a_vararg_callee_and_of_no_other(self) -> None:
        for helper, call in (("call_vm call_vararg", "f(i)"),
                             ("call_vm tail_call_vararg", "(function(x) return f(x) end)(i)")):
            for parameters in ("n, ...", "n"):
                long = f"load('return function({parameters}) {'n = n + 1 ' * 300} return n end')()"
                hir = self.hir_of(f"f = f or {long}; kept[i] = {call}")
                self.assertEqual(helper in hir, "..." in parameters, (helper, parameters))

    def test_yield_is_a_return_unless_it_is_a_tail_call(self) -> None:
        loop = "f = f or coroutine.wrap(function() while true do g() end end); f()"
        for body, is_direct in (("coroutine.yield()", True), ("return coroutine.yield()", False)):
            hir = self.hir_of(f"g = g or function() {body} end; {loop}")
            self.assertEqual("call_vm yield" in hir, is_direct, body)

    def test_queue_takes_vacant_nodes_in_place_and_a_list_does_not(self) -> None:
        self.assertIn("call claim_node ", self.hir_of("kept[i], kept[i - 3] = i, nil"))
        self.assertNotIn("call claim_node ", self.hir_of("kept[i] = i"))

    def test_pcall_is_inlined_unless_its_callee_keeps_raising(self) -> None:
        call = "kept[i] = pcall(function(x) return x + (x % 2 == 0 and OTHER or 1) end, i)"
        self.assertNotIn("call_vm call_c", self.hir_of(call.replace("OTHER", "2")))
        self.assertIn("call_vm call_c", self.hir_of(call.replace("OTHER", "kept")))

    def test_native_code_runs_under_a_count_hook_unless_it_fires_often(self) -> None:
        for period, runs_natively in ((1000, True), (100, False)):
            result = self.assert_like_stock(["-e", f"""
                local fired, sum = 0, 0
                debug.sethook(function() fired = fired + 1 end, "", {period})
                for i = 1, 100000 do sum = sum + i % 7 end
                print(fired, sum)"""], EAGER)
            self.assertEqual(result.stats["native_entries"] > 0, runs_natively)

    def test_record_gets_its_later_fields_in_advance_and_a_list_does_not(self) -> None:
        def insertions(constructor: str) -> int:
            return self.hir_of(
                f"local t = {constructor}; t.x = i; t.y = i; last = t").count("call add_field ")
        self.assertEqual(insertions("{}"), 0)
        self.assertGreaterEqual(insertions("{i}"), 2)

    def test_inner_loop_of_a_matrix_product_has_no_call_and_no_store(self) -> None:
        recording = self.sandbox.folder / "recording"
        self.assert_like_stock([ROOT / "bench/programs/numeric/matmul.lua", "30"],
                               EAGER | {"TIERUP_RECORD": str(recording)})
        assembly = self.sandbox.run([BIN / "tierup", "compile", recording, "--emit", "asm"]).stdout
        # From a label to the jump back to it, with no other label between.
        loops = re.findall(r"^((\.LBB\w+):\n(?:\t.*\n)*?\tj\w+\t\2\n)", assembly, re.MULTILINE)
        products = [loop for loop, _ in loops if "mulsd" in loop and "addsd" in loop]
        self.assertNotEqual(products, [])
        for loop in products:
            self.assertNotRegex(loop, r"call|\bv?mov\w*\t[^,]+, [^%]")
