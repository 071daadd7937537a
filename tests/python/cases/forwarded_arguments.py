# Wrappers that pass on *args and **kwargs, with callees that keep, change or refuse them.
log = []


class Noisy:
    def __del__(self): log.append("died")


def wrap(function):
    def wrapper(*arguments, **named):
        return function(*arguments, **named)
    return wrapper


def keeps(first, second=2.5, *rest, flag=False, **named):
    named["count"] = len(named)
    return first, second, rest, flag, named


def drops(victim):
    victim = None
    log.append("after")


def spread(function, n):
    return function(*(Noisy(),)) if function is drops else function(*(n, n + 1000)[:n % 3])


wrapped = wrap(wrap(keeps))
seen = set()
for n in range(30000):
    late = n > 29000
    seen.add(repr((wrapped(1), wrapped(1, 2, 3), wrapped(1, flag=1, other=2) if late else 0)))
    seen.add(wrapped(0)[4] is wrapped(0)[4])
    try:
        spread(keeps if n % 2 else drops, n % 6)
    except TypeError as error:
        log.append(str(error))
    seen.add(tuple(log))
    log.clear()
print(sorted(seen, key=repr))


def sometimes_named(n, **named):
    return keeps(*(n,), **named)[4]


def mixed(n):
    return sometimes_named(n, other=[n]) if n % 3 else sometimes_named(n)


print(sum(len(mixed(n)) + len({}) for n in range(30000)))
