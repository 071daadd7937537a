"""A loop over the single elements of arrays."""

from typing import Any

import numpy


def smooth(a: Any, b: Any) -> Any:
    for _ in range(10):
        for i in range(1, 499):
            for j in range(1, 499):
                b[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
    return b.sum()


grid = numpy.arange(250000, dtype=float).reshape(500, 500)
print(smooth(grid, numpy.zeros_like(grid)))
