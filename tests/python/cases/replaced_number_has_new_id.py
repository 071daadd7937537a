# A new number is alive beside the one that it replaces, so their ids differ.
class Account:
    def __init__(self, value):
        self.value = value


def attribute(account, n):
    same = 0
    for _ in range(n):
        before = id(account.value)
        account.value += 1
        same += id(account.value) == before
    return same


def variable(x, n):
    same = 0
    for _ in range(n):
        before = id(x)
        x += 1
        same += id(x) == before
    return same


def raise_all(values):
    for i in range(len(values)):
        values[i] += 1


def items(start):
    values = [start + i for i in range(300)]
    before = list(map(id, values))
    raise_all(values)
    return sum(a == b for a, b in zip(before, map(id, values)))


def after_others(x, others, n):
    same = 0
    for _ in range(n):
        before = id(x)
        for other in others:
            id(other)
        x += 1
        same += id(x) == before
    return same


def popped(stack, n):
    same = 0
    for _ in range(n):
        before = id(stack[0])
        stack.append(stack.pop() + 1000)
        same += id(stack[0]) == before
    return same


# This code is compiled before any id is asked for.
raise_all([0.5 + i for i in range(100_000)])
for start in (0.5, 1000, 2**40):
    print(sum(items(start) for _ in range(100)), attribute(Account(start), 30_000),
          variable(start, 30_000))
print(popped([1000], 30_000), after_others(0.5, [i + 0.5 for i in range(40)], 5000))
