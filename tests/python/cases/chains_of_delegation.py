# A chain of `yield from` passes on values, returns and exceptions, and its frames stay visible.
import sys


def leaf(mode):
    yield len(stack())
    if mode == 1:
        return "value"
    if mode == 2:
        raise KeyError(mode)
    yield repr(sys.exception())


def stack():
    frame, lines = sys._getframe(1), []
    while frame:
        lines.append(frame.f_lineno)
        frame = frame.f_back
    seen.add(tuple(lines))
    return lines


def chain(depth, mode):
    try:
        if depth == 2:
            try:
                raise ValueError(depth)
            except ValueError:
                got = yield from chain(depth - 1, mode)
        else:
            got = yield from (chain(depth - 1, mode) if depth else leaf(mode))
    except KeyError:
        if depth < 3:
            raise
        got = "caught"
    yield got
    return got if depth % 2 else None


seen, results = set(), set()
for i in range(6000):
    generator = chain(5, i % 3)
    results.add(tuple(generator))
print(sorted(results, key=repr), sorted(seen))
