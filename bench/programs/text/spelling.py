"""Finds the nearest word in the GPL's vocabulary, by edit distance."""

import re
import sys


def edit_distance(word: str, other: str) -> int:
    previous = list(range(len(other) + 1))
    for i, letter in enumerate(word):
        current = [i + 1]
        for j, against in enumerate(other):
            current.append(min(previous[j + 1] + 1, current[j] + 1,
                               previous[j] + (letter != against)))
        previous = current
    return previous[-1]


def main(count: int) -> None:
    with open("/usr/share/common-licenses/GPL-3") as file:
        words = sorted(set(re.findall("[a-z]+", file.read().lower())))
    for word in words[::7][:count]:
        typo = word[1:] + "e"
        print(typo, min(words, key=lambda known: edit_distance(typo, known)))


main(int(sys.argv[1]) if sys.argv[1:] else 140)
