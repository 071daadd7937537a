"""The largest singular value of an infinite matrix's corner, by the power method."""

import math
import sys


def entry(i: int, j: int) -> float:
    return 1.0 / ((i + j) * (i + j + 1) // 2 + i + 1)


def times(vector: list[float], is_transposed: bool) -> list[float]:
    result = []
    for i in range(len(vector)):
        total = 0.0
        for j, value in enumerate(vector):
            total += value * (entry(j, i) if is_transposed else entry(i, j))
        result.append(total)
    return result


def main(size: int) -> None:
    previous = vector = [1.0] * size
    for _ in range(20):
        previous, vector = vector, times(times(vector, False), True)
    growth = sum(a * b for a, b in zip(previous, vector)) / sum(a * a for a in previous)
    print(f"{math.sqrt(growth):.9f}")


main(int(sys.argv[1]) if sys.argv[1:] else 550)
