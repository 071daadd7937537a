"""The most prefix reversals that any permutation of N items needs to bring its first item home."""

import sys


def flips_of(items: list[int]) -> int:
    flips = 0
    while items[0] != 0:
        low, high = 0, items[0]
        while low < high:
            items[low], items[high] = items[high], items[low]
            low += 1
            high -= 1
        flips += 1
    return flips


def main(size: int) -> None:
    items, turns = list(range(size)), [0] * size
    most = total = 0
    level = 1
    while level < size:
        if turns[level] < level:
            other = turns[level] if level % 2 else 0
            items[other], items[level] = items[level], items[other]
            flips = flips_of(items[:])
            most, total = max(most, flips), total + flips
            turns[level] += 1
            level = 1
        else:
            turns[level] = 0
            level += 1
    print(most, total)


main(int(sys.argv[1]) if sys.argv[1:] else 10)
