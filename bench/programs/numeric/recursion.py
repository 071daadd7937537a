"""Small functions that call themselves."""

import sys


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def takeuchi(x: int, y: int, z: int) -> int:
    if y >= x:
        return z
    return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y))


size = int(sys.argv[1]) if sys.argv[1:] else 35
print(fibonacci(size), takeuchi(size - 8, 18, 9))
