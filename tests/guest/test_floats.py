"""Native code follows the floating-point state that the program sets."""

from tests.guest.support import OUTPUTS, GuestTest

# Values of MXCSR.
STATES = """
local NEAREST, DOWN, UP, NO_DENORMALS, TRAP_INVALID = 0x1f80, 0x3f80, 0x5f80, 0x9fc0, 0x1f00
local set, native = process.swap_float_state, false
local function show(...)
  set(NEAREST)
  for _, number in ipairs{...} do print(("%a"):format(number)) end
  report("loop", native)
end
"""


class Floats(GuestTest):
    def test_constants_under_each_mode(self) -> None:
        self.check(STATES + """
            local function constants()
              local a, b, c, d, e, f
              for i = 1, 20000 do
                local one, three, tiny, odd = 1.0, 3.0, 0x1p-1022, (1 << 53) + 1
                a, b, c, d, e, f = one / three, one - one, tiny / 4, odd + 0.0, math.sqrt(three),
                                   three ^ 0.3
                native = process.is_native(i == 20000)
              end
              return a, b, c, d, e, f
            end
            for _, mode in ipairs{NEAREST, DOWN, UP, NO_DENORMALS} do
              set(mode)
              show(constants())
            end""", ["loop"])

    def test_the_mode_changes_between_equal_operations(self) -> None:
        self.check(STATES + """
            local function widths(set, is_native, x, y)
              local same, power, invariant, native = 0, 0, 0, false
              for i = 1, 20000 do
                local z = i + 0.5
                set(0x3f80)
                local low, low_power = z / y, z ^ 0.3
                set(0x5f80)
                local high, high_power = z / y, z ^ 0.3
                set(0x3f80 + i % 2 * 0x2000)
                local third = x / y
                set(0x1f80)
                same, power = same + (high - low), power + (high_power - low_power)
                invariant = invariant + (third - 0x1.5555555555555p-2)
                native = is_native(i == 20000)
              end
              return same, power, invariant, native
            end
            local same, power, invariant
            same, power, invariant, native = widths(set, process.is_native, 1.0, 3.0)
            show(same, power, invariant)""", ["loop"])

    def test_text_follows_the_mode(self) -> None:
        self.check(STATES + """
            run "loop"
            for _, mode in ipairs{2048, 1024, 0} do
              process.set_rounding(mode)
              print(1 / 3, ("%.2f %.0f"):format(1.001, 2.5), ("%a"):format(tonumber "0.1"))
            end""", ["loop"])

    def test_python_rounds_a_wide_int_in_its_own_way(self) -> None:
        self.check_python("wide_int_to_float.py")

    def test_only_the_program_raises_flags(self) -> None:
        self.check(STATES + """
            set(NEAREST)
            for _ = 1, 20 do run "integers" end
            print(set(NEAREST))
            local flags = 0
            for i = 1, 20000 do
              local one, zero = 1.0, 0.0
              Infinity = one / zero
              flags = flags + set(NEAREST)
              native = process.is_native(i == 20000)
            end
            show(flags)""", ["integers", "loop"], OUTPUTS)

    def test_a_program_is_interpreted_while_it_traps(self) -> None:
        ran = self.check(STATES + """
            local old = new_loop()
            run("before", old)
            set(TRAP_INVALID)
            run "new"
            run("old", old)
            set(NEAREST)
            run("afterwards", old)""", [])
        self.assertEqual(ran, {"before", "afterwards"})
