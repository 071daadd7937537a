"""No string of a program, and no number that it computes, reaches the daemon."""

from tests.clients.privacy import PrivacyTest
from tests.clients.support import EAGER
from tools.languages import LUA
from tools.sandbox import BIN

LOOP = "local n = 0 for i = 1, 20000 do n = n + i % 7 end print(n)"
TOKEN = 'local token = os.getenv("TOKEN")\n'
PIN = 'local pin = math.tointeger(os.getenv("PIN"))\n'


class LuaPrivacyTest(PrivacyTest):
    language = LUA


class Chunks(LuaPrivacyTest):
    def test_text_given_to_load(self) -> None:
        self.assert_private_and_warm(TOKEN + f"load('local key = \"' .. token .. '\" {LOOP}')()")

    def test_text_late_in_a_chunk(self) -> None:
        self.assert_private(TOKEN + f"load('{LOOP} --' .. token)()")

    def test_chunk_names_that_are_not_files(self) -> None:
        for prefix in ("", "=", "@", "@./", "@program.lua/"):
            with self.subTest(prefix):
                self.assert_private(TOKEN + f"load('{LOOP}', '{prefix}' .. token)()")

    def test_text_inside_a_precompiled_file(self) -> None:
        self.assert_private(TOKEN + f"""
            local file = assert(io.open("chunk.luac", "wb"))
            file:write(string.dump(load('--' .. token .. '\\n{LOOP}'))):close()
            dofile("chunk.luac")""")

    def test_command_line(self) -> None:
        self.assert_private(arguments=["-e", f"local key = 'SECRET' {LOOP}"])

    def test_arguments(self) -> None:
        self.assert_private(f"local key = ... {LOOP}", ["program.lua", "SECRET"])

    def test_standard_input(self) -> None:
        self.assert_private(arguments=["-"], stdin=f"local key = 'SECRET' {LOOP}")

    def test_only_files_are_named(self) -> None:
        self.assert_private(f"{LOOP} load('{LOOP}', '=custom')()")
        self.assertIn('"program.lua:0"', self.log)
        self.assertIn('"[chunk]:0"', self.log)


class Strings(LuaPrivacyTest):
    def test_literals_and_names_in_the_source(self) -> None:
        self.assert_private_and_warm("""
            function SECRET_global(SECRET_local) return SECRET_local == "SECRET" and 1 or 2 end
            local n, t = 0, {SECRET_field = 1} -- SECRET
            for i = 1, 20000 do n = n + SECRET_global("SECRET" .. i) + t.SECRET_field end
            print(n)""")

    def test_key_on_the_way_to_a_function(self) -> None:
        self.assert_private_and_warm(TOKEN + """
            local routes = {other = function(i) return -i end}
            routes[token] = function(i) return i % 3 end
            local n = 0
            for i = 1, 20000 do n = n + routes[token](i) end
            print(n)""")

    def test_keys_on_the_way_to_a_class(self) -> None:
        self.assert_private_and_warm(TOKEN + """
            local function class(size) return {__index = {size = size}, __len = size} end
            local users = {guest = {guest = setmetatable({}, class(function() return 1 end))}}
            users[token] = {[token] = setmetatable({}, class(function() return 2 end))}
            local n = 0
            for i = 1, 20000 do n = n + users[token][token]:size() end
            print(n)""")

    def test_key_on_the_way_to_an_upvalue(self) -> None:
        self.assert_private_and_warm(TOKEN + """
            local routes = {}
            do
              local step = 3
              routes[token] = function(i) return i + step end
            end
            local n = 0
            for i = 1, 20000 do n = routes[token](n) end
            print(n)""")

    def test_key_of_one_of_several_like_functions(self) -> None:
        self.assert_private(TOKEN + """
            local routes = {}
            for _, key in ipairs{"a", token, "b"} do routes[key] = load("return 1 + ...") end
            local n = 0
            for i = 1, 20000 do n = routes[token](n) end
            print(n)""")

    def test_key_that_a_constructor_s_tables_get_later(self) -> None:
        self.assert_private(TOKEN + """
            local kept
            for i = 1, 20000 do kept = {} kept.id = i kept[token] = i end
            print(kept[token])""")

    def test_fields_that_another_function_adds_later(self) -> None:
        self.assert_private_and_warm("""
            local function fill(t, i) t.SECRET = i t.id = i end
            local kept
            for i = 1, 20000 do kept = {} fill(kept, i) end
            print(kept.SECRET)""")

    def test_value_of_a_global_and_of_an_upvalue(self) -> None:
        self.assert_private_and_warm(TOKEN + """
            password = token
            local function check(guess) return guess == password or guess == token end
            local n = 0
            for i = 1, 20000 do n = n + (check("guess" .. i) and 1 or #token) end
            print(n)""")


class Numbers(LuaPrivacyTest):
    def assert_private_in(self, expression: str) -> None:
        self.assert_private_and_warm(PIN + f"""
            rate, config = pin / 7, {{pin = pin, rate = pin / 9}}
            local function f(i) {expression} end
            local n = 0
            for i = 1, 20000 do n = n + f(i) end
            print(n)""")

    def test_integer(self) -> None:
        self.assert_private_in("return (i ~ pin) + (i < config.pin and 1 or 2) + (1 << pin)")

    def test_float(self) -> None:
        self.assert_private_in("return i * rate + i / config.rate + i % rate + 1 ^ rate")

    def test_divisor(self) -> None:
        self.assert_private_in("return i * i * i % pin + i * i * i // config.pin")

    def test_step_of_a_loop(self) -> None:
        self.assert_private_in("for j = i, i + 1, pin do i = i + j end return i")

    def test_a_private_divisor_above_one_needs_no_division(self) -> None:
        for divisor, expected in (("10", ["mul_high"]), ("16", []), ("-10", ["floor_mod"])):
            with self.subTest(divisor):
                result = self.assert_like_stock(
                    ["-e", f"d = {divisor} local n = 0 for i = 1, 20000 do n = n + i % d end"],
                    EAGER | {"TIERUP_RECORD": "recording"})
                self.assert_ran_natively(result)
                hir = self.sandbox.run([BIN / "tierup", "compile", "recording"]).stdout
                self.assertEqual([op for op in ("mul_high", "floor_mod") if op in hir], expected)
