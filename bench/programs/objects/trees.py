"""Builds and drops binary search trees: allocation, and calls of methods."""

from __future__ import annotations

import sys
from typing import Optional


class Node:
    def __init__(self, key: int) -> None:
        self.key = key
        self.left: Optional[Node] = None
        self.right: Optional[Node] = None

    def insert(self, key: int) -> None:
        if key < self.key:
            if self.left is None:
                self.left = Node(key)
            else:
                self.left.insert(key)
        elif self.right is None:
            self.right = Node(key)
        else:
            self.right.insert(key)

    def height(self) -> int:
        return 1 + max(self.left.height() if self.left else 0,
                       self.right.height() if self.right else 0)


def main(rounds: int) -> None:
    seed, total = 1, 0
    for _ in range(rounds):
        root = Node(32768)
        for _ in range(2000):
            seed = seed * 75 % 65537
            root.insert(seed)
        total += root.height()
    print(total)


main(int(sys.argv[1]) if sys.argv[1:] else 700)
