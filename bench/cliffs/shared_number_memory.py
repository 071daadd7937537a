"""A table whose cells mostly repeat a neighbour's value, so CPython shares the int objects."""


def knapsack(items: list[tuple[int, int]], capacity: int) -> list[list[int]]:
    table = [[0] * (capacity + 1)]
    for weight, worth in items:
        above = table[-1]
        row = []
        for room in range(capacity + 1):
            best = above[room]
            if weight <= room and above[room - weight] + worth > best:
                best = above[room - weight] + worth
            row.append(best)
        table.append(row)
    return table


items = [(300 + i * 7919 % 4000, 1000 + i * 104729 % 9000) for i in range(1500)]
print(knapsack(items, 10_000)[-1][-1])
