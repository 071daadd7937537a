"""Lists, tuples, dictionaries, sets, ranges and slices."""


def list_items(n: int) -> object:
    row = list(range(64))
    for i in range(n):
        row[i & 63] = (row[-1 - (i & 7)] + i) & 1023
    return sum(row)


def list_methods(n: int) -> object:
    row, total = [3, 1, 4], 0
    for i in range(n):
        row.append(i)
        row.extend((1, 2))
        total += row.pop() + row.index(4) + (i in row)
        del row[3:]
    return total


def list_copies(n: int) -> object:
    row, total = [3, 1, 4, 1, 5], 0
    for i in range(n):
        total += len(row[1:i & 3] + [i] * 2) + (list(row) == row)
    return total


def stepped_slices(n: int) -> object:
    row, total = list(range(9)), 0
    for i in range(n):
        k = i % 7 + 1
        row[:k + 1] = row[k::-1]
        total += row[0]
    return total


def tuples(n: int) -> object:
    best: tuple[int, ...] = (0, 0)
    for i in range(n):
        pair = (i * 7 % 101, i)
        if pair > best[:2]:
            best = pair + (len(best),)
    return best


def paired_iteration(n: int) -> object:
    row, total = [3, 1, 4, 1, 5], 0
    for _ in range(n):
        for index, (a, b) in enumerate(zip(row, reversed(row))):
            total += index * a + b
    return total


def ranges(n: int) -> object:
    total = 0
    for i in range(n):
        steps = range(i, i + 20, 3)
        total += len(steps) + steps[2] + (i + 6 in steps)
    return total


def dict_items(n: int) -> object:
    names, counts = [f"name{i}" for i in range(16)], {"": 0}
    for i in range(n):
        name = names[i & 15]
        counts[name] = counts.get(name, 0) + 1
        if counts[name] > 9:
            del counts[name]
    return counts


def dict_tuple_keys(n: int) -> object:
    seen: dict[tuple[int, int], int] = {}
    total = 0
    for i in range(n):
        total += seen.setdefault((i & 15, i % 5), i) + ((i & 7, 9) not in seen)
    return total


def dict_iteration(n: int) -> object:
    table, total = {i: i for i in range(6)}, 0
    for _ in range(n):
        for key, value in table.items():
            total += key * value
        for value in table.values():
            total += value
    return total


def dict_literals(n: int) -> object:
    base, total = {"a": 1}, 0
    for i in range(n):
        total += len({"id": i, "name": "x", "tags": [i], **base})
    return total


def set_members(n: int) -> object:
    seen: set[int] = set()
    for i in range(n):
        if i * 7 & 63 in seen:
            seen.discard(i * 7 & 63)
        else:
            seen.add(i & 63)
    return len(seen)


def set_algebra(n: int) -> object:
    fixed, total = frozenset(range(5)), 0
    for i in range(n):
        total += len(fixed - {i & 7, 1}) + (fixed <= {0, 1, i & 3})
    return total
