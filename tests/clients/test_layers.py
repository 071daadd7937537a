"""The lint check of the clients' layers."""

import tempfile
import unittest
from pathlib import Path

from tools.layers import violations


class LayersTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        for folder in ("vm", "runtime", "profile", "translate", "entry"):
            (self.root / "clients/lua" / folder).mkdir(parents=True)
            (self.root / "clients/lua" / folder / "a.h").touch()

    def findings(self, name, *includes):
        file = Path("clients/lua", name)
        (self.root / file).write_text("".join(f'#include "{each}"\n' for each in includes))
        return list(violations(self.root, file))

    def test_includes_may_run_down_across_and_out(self):
        self.assertEqual(self.findings(
            "profile/b.cpp", "clients/lua/vm/a.h", "clients/lua/profile/a.h",
            "clients/sdk/tierup.h", "lua.h"), [])

    def test_an_include_may_not_run_up(self):
        for name in ("clients/lua/profile/a.h", "../profile/a.h"):
            self.assertEqual(self.findings("runtime/b.cpp", "lua.h", name), [
                "clients/lua/runtime/b.cpp:2: it includes clients/lua/profile/a.h, "
                "of a higher layer"])

    def test_every_file_needs_a_layer(self):
        self.assertEqual(self.findings("b.cpp"), [
            "clients/lua/b.cpp: it is in none of the layers of tools/layers.py"])
