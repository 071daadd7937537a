"""What Python's behaviour tests share."""

from tests.clients.support import ClientTest
from tools.languages import PYTHON

HOT_LOOP = """
def weigh(i): return i % 7 * 0.5
total = 0.0
for i in range(400000): total += weigh(i)
print(total)
"""


class PythonTest(ClientTest):
    language = PYTHON
