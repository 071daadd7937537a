"""docs/ops.md follows the op table."""

import unittest

from tools import op_reference


class OpReferenceTest(unittest.TestCase):
    def test_the_page_is_current(self) -> None:
        self.assertEqual(
            op_reference.PAGE.read_text().splitlines(), op_reference.render().splitlines(),
            "run python3 -m tools.op_reference")
