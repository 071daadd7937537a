"""Counts the iterations that each point of a square takes to leave the Mandelbrot set."""

import sys


def escape_time(real: float, imaginary: float) -> int:
    x = y = 0.0
    for step in range(100):
        x, y = x * x - y * y + real, 2.0 * x * y + imaginary
        if x * x + y * y > 4.0:
            return step
    return 100


size = int(sys.argv[1]) if sys.argv[1:] else 800
total = 0
for row in range(size):
    for column in range(size):
        total += escape_time(2.5 * column / size - 2.0, 2.5 * row / size - 1.25)
print(total)
