"""A recording or an option that cannot be used gets a message that says why."""

import random
from pathlib import Path

from tests.explain.support import (
    CASES,
    EVENT,
    HEADER,
    MESSAGE,
    ExplainTest,
    field,
    frame,
    frames_of,
    section,
)


class BadInput(ExplainTest):
    def setUp(self) -> None:
        super().setUp()
        self.record(CASES / "unstable.lua")
        self.whole = self.recording.read_bytes()
        self.frames = list(frames_of(self.whole))

    def assert_refused(self, message: str, *options: str | Path) -> None:
        result = self.try_to_explain(*options)
        self.assertEqual((result.status, result.stdout), (1, ""), result.stderr)
        self.assertRegex(result.stderr, rf"^tierup: .*{message}.*\n$")

    def test_missing(self) -> None:
        self.recording.unlink()
        self.assert_refused("recording does not exist.*only once some code is hot")

    def test_unusable_files(self) -> None:
        last = len(self.frames)
        for content, message in (
            (b"", "is not a recording; set TIERUP_RECORD"),
            (b"print(1)\n", "is not a recording"),
            (b"tierup recording 2\n", "of version 2"),
            (HEADER[:-1], "the file is truncated"),
            (self.whole[:-1], f"message {last}: the file is truncated"),
            (self.whole + b"\1", f"message {last + 1}: the file is truncated"),
            (self.whole + b"\xff" * 5, "the file is damaged"),
            (self.whole + frame(EVENT, b"\xff"), "Event: not valid protobuf"),
            # Installed {request: 127}
            (self.whole + frame(EVENT, b"\x32\x02\x08\x7f"), "there is no request 127"),
            # Sample {callers}
            (self.whole + frame(EVENT, field(10, field(8, b"\0"))), "must be two numbers for each"),
            (self.whole + frame(EVENT, field(10, field(8, b"\7\1"))), "there is no such file"),
        ):
            with self.subTest(message):
                self.recording.write_bytes(content)
                self.assert_refused(message)

    def test_no_frames(self) -> None:
        self.recording.write_bytes(HEADER)
        self.assertIn("Nothing got hot", section(self.explain(), "Findings"))

    def test_no_events(self) -> None:
        self.recording.write_bytes(
            HEADER + b"".join(frame(*each) for each in self.frames if each[0] == MESSAGE))
        report = self.explain("--html", self.sandbox.folder / "page.html")
        self.assertIn("This recording has no source, samples, exits or invalidations.", report)
        self.assertIn(" at offset ", section(report, "Hottest lines"))

    def test_a_program_may_be_killed_after_any_frame(self) -> None:
        for count in range(1, len(self.frames), 3):
            with self.subTest(count):
                self.recording.write_bytes(
                    HEADER + b"".join(frame(*each) for each in self.frames[:count]))
                self.assertNotEqual(section(self.explain(), "Findings"), "")

    def test_damage_gives_a_report_or_a_message(self) -> None:
        events = [index for index, (kind, _) in enumerate(self.frames) if kind == EVENT]
        for seed in range(100):
            choose = random.Random(seed)
            frames = [bytearray(frame(*each)) for each in self.frames]
            damaged = frames[choose.choice(events)] if seed % 4 else choose.choice(frames)
            damaged[choose.randrange(5, len(damaged))] = choose.randrange(256)
            self.recording.write_bytes(HEADER + b"".join(frames))
            with self.subTest(seed):
                result = self.try_to_explain("--html", "page.html", "--regions", "0")
                if result.status == 0:
                    self.assertNotEqual(section(result.stdout, "Findings"), "")
                else:
                    self.assertEqual(result.status, 1, result.stderr)
                    self.assertRegex(result.stderr, r"(?m)^tierup: .*recording: .+\n\Z")

    def test_the_page_does_not_replace_the_recording(self) -> None:
        self.assert_refused("would overwrite the recording", "--html", "./recording")
        self.assertEqual(self.recording.read_bytes(), self.whole)

    def test_paths_that_name_nothing(self) -> None:
        self.assert_refused("--own stable.lua names no folder or file", "--own", "stable.lua")
        self.assert_refused("--library absent names no folder or file", "--library", "absent")
        self.assert_refused("--own . must have the name of a folder", "--own", ".")

    def test_the_page_cannot_be_written(self) -> None:
        self.assert_refused("cannot write absent/page.html", "--html", "absent/page.html")

    def test_without_graphviz(self) -> None:
        self.sandbox.environment["PATH"] = str(self.sandbox.folder)
        self.assert_refused("install Graphviz, or pass --regions 0", "--html", "-")
        self.assertIn("unstable.lua", self.explain("--html", "-", "--regions", "0"))
