"""Shortest paths over terrain, with a heap, tuples as keys, and classes with inheritance."""

import heapq
import sys


class Terrain:
    def cost(self, height: int) -> int:
        return 1 + height % 3


class Forest(Terrain):
    def cost(self, height: int) -> int:
        return super().cost(height) + 2


class Water(Terrain):
    def cost(self, height: int) -> int:
        return 9


def shortest(world: dict[tuple[int, int], Terrain], goal: tuple[int, int]) -> int:
    best = {(0, 0): 0}
    queue = [(0, 0, 0)]
    while queue:
        spent, x, y = heapq.heappop(queue)
        if (x, y) == goal:
            return spent
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            place = x + dx, y + dy
            if place in world:
                total = spent + world[place].cost(x * y)
                if total < best.get(place, sys.maxsize):
                    best[place] = total
                    heapq.heappush(queue, (total, x + dx, y + dy))
    return -1


def main(rounds: int) -> None:
    kinds = [Terrain(), Forest(), Terrain(), Water(), Terrain()]
    world = {(x, y): kinds[(x * 7 + y * y) % 5] for x in range(120) for y in range(120)}
    print(sum(shortest(world, (119 - n % 20, 119)) for n in range(rounds)))


main(int(sys.argv[1]) if sys.argv[1:] else 70)
