"""What Python's behaviour tests share."""

import re
import sys
from pathlib import Path

from tests.clients.support import ClientTest
from tools.languages import BUILT_PYTHONS, PYTHON

# As in `python3.14`.
COMMAND = Path(PYTHON.stock).resolve().name

HOT_LOOP = """
def weigh(i): return i % 7 * 0.5
total = 0.0
for i in range(400000): total += weigh(i)
print(total)
"""


class PythonTest(ClientTest):
    language = PYTHON

    def skip_unless_installed(self, program: str) -> None:
        """Only the default Python must have every package, since some come late to a version."""
        imports = re.findall(r"\bimport .*?\b(greenlet|grpc|pandas)\b", program)
        for package in imports if PYTHON.stock != BUILT_PYTHONS[0] else []:
            if self.sandbox.run([PYTHON.stock, "-c", f"import {package}"]).status != 0:
                self.skipTest(f"{PYTHON.stock} has no {package}")

    def unsupported_python(self) -> str:
        if sys.version_info[:2] >= (3, 14):
            self.skipTest("the tests themselves run on a supported Python")
        return sys.executable
