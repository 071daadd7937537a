"""A client works on a kernel with 64 KiB pages, which large_pages.c imitates."""

from pathlib import Path

from tests.clients.support import EAGER
from tests.lua.support import LuaTest
from tools.sandbox import BIN, ROOT

LARGE_PAGES = EAGER | {"LD_PRELOAD": str(BIN.parent / "tests" / "guest" / "large_pages.so")}


class LargePages(LuaTest):
    uses_shared_daemon = True

    def assert_runs(self, program: Path) -> None:
        self.assert_ran_natively(self.assert_like_stock([program], LARGE_PAGES))

    def test_a_heap_gives_back_pages_between_those_in_use(self) -> None:
        self.assert_runs(self.sandbox.write("gaps.lua", """
            local kept, wrong = {}, 0
            for phase = 1, 8 do
              local size = 3000 * phase
              for n = 1, (40 << 20) // size do
                kept[n] = kept[n] or string.char(n % 251):rep(size)
              end
              for n, text in pairs(kept) do
                wrong = wrong + (text == string.char(n % 251):rep(#text) and 0 or 1)
                if n % (phase % 2 == 0 and 601 or 7) ~= 0 then kept[n] = nil end
              end
              collectgarbage()
              collectgarbage()
            end
            print(wrong)"""))

    def test_much_code_passes_the_rings_and_is_loaded(self) -> None:
        self.assert_runs(ROOT / "tests" / "lua" / "cases" / "shapes_change.lua")
