"""The daemon of this build, whichever its processor, serves clients of both."""

import os
from pathlib import Path

from tests.clients.support import EAGER
from tests.lua.support import HOT_LOOP, LuaTest
from tools.languages import LUA
from tools.sandbox import BIN

ARM_CLIENT = LUA.client
HOST_CLIENT = Path(os.environ["TIERUP_HOST_BIN_DIR"], "tierup-lua")
# Warm start would change the regions.
COLD = EAGER | {"TIERUP_WARM_START": "off"}


class OneDaemon(LuaTest):
    def test_each_processor_has_its_own_code_in_the_cache(self) -> None:
        self.sandbox.start_daemon()
        expected = self.sandbox.run([LUA.stock, "-e", HOT_LOOP]).stdout
        for is_cached in (False, True):
            for client in (ARM_CLIENT, HOST_CLIENT):
                with self.subTest(client=client, is_cached=is_cached):
                    result = self.sandbox.run([client, "-e", HOT_LOOP], environment=COLD)
                    self.assertEqual(result.stdout, expected)
                    self.assert_ran_natively(result)
                    self.assertEqual(result.stats["cache_hits"],
                                     result.stats["requests"] if is_cached else 0)

    def test_a_client_starts_its_services(self) -> None:
        self.assert_ran_natively(self.assert_like_stock(["-e", HOT_LOOP], EAGER))

    def test_a_recording_shows_the_code_of_its_own_processor(self) -> None:
        self.sandbox.start_daemon()
        recording = self.sandbox.folder / "recording"
        program = "local x = 1.5 for i = 1, 1000 do x = x * 1.001 end print(x)"
        for client, multiplication in ((ARM_CLIENT, r"\tfmul\td"), (HOST_CLIENT, r"mulsd\t")):
            with self.subTest(client=client):
                recording.unlink(missing_ok=True)
                self.assert_ran_natively(self.sandbox.run(
                    [client, "-e", program], environment=COLD | {"TIERUP_RECORD": str(recording)}))
                listing = self.sandbox.run([BIN / "tierup", "compile", recording, "--emit", "asm"])
                self.assertRegex(listing.stdout, multiplication)
