"""Splits the GPL into words by hand, and counts words and pairs of words."""

import sys


def words_of(line: str) -> list[str]:
    words, start = [], -1
    for position, character in enumerate(line + " "):
        if character.isalpha():
            start = position if start < 0 else start
        elif start >= 0:
            words.append(line[start:position].lower())
            start = -1
    return words


def main(rounds: int) -> None:
    with open("/usr/share/common-licenses/GPL-3") as file:
        lines = file.readlines()
    counts: dict[str, int] = {}
    for _ in range(rounds):
        previous = ""
        for line in lines:
            for word in words_of(line):
                for key in (word, f"{previous} {word}"):
                    counts[key] = counts.get(key, 0) + 1
                previous = word
    print(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:12])


main(int(sys.argv[1]) if sys.argv[1:] else 350)
