"""The recording and the page hold source, so only their owner may read them."""

import os
import stat

from tests.explain.support import CASES, ExplainTest


class FileModes(ExplainTest):
    def assert_both_are_written_private(self) -> None:
        self.addCleanup(os.umask, os.umask(0))
        page = self.sandbox.folder / "page.html"
        self.record(CASES / "calls.lua")
        self.explain("--html", page)
        for file in (self.recording, page):
            self.assertEqual(stat.S_IMODE(file.stat().st_mode), 0o600, file.name)
            self.assertNotIn(b"older content", file.read_bytes())

    def test_new_files(self) -> None:
        self.assert_both_are_written_private()

    def test_files_that_were_there(self) -> None:
        for name in ("recording", "page.html"):
            self.sandbox.write(name, "older content" * 100_000).chmod(0o666)
        self.assert_both_are_written_private()
