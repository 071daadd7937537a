# Generators and coroutines that native code makes, resumes and frees.
import sys
import warnings
import weakref


class Loud:
    def __init__(self, name): self.name = name
    def __del__(self): self.name and print("freed", self.name)


def plain(first, second=None, *rest, **named):
    third = Loud(first.name and "third")
    yield len(rest), named, sys.getrefcount(first)
    yield third


def guarded(name):
    try:
        yield 1
    finally:
        name and print("closed", name)


def shared(value):
    yield lambda: value
    value += 1
    yield lambda: value


def abandon(name, steps):
    running = plain(Loud(name), Loud(name and "second"), 1, more=2)
    for _ in range(steps):
        for item in running:
            name and print(item)
            break
    for _ in guarded(name):
        break


def watch(name):
    running = plain(Loud(name))
    return weakref.ref(running, lambda _: name and print("gone"))


async def leaf(value): return 1 / value
async def branch(value): return await leaf(value) + await leaf(2)


async def twice(value):
    waiting = leaf(value)
    await waiting
    return await waiting if value == 3 else 0


def run(coroutine):
    try:
        coroutine.send(None)
    except (StopIteration, ZeroDivisionError, RuntimeError) as end:
        return repr(end)


def forget(value): leaf(value).close() if value else leaf(value)
def origin(): return (made := leaf(1)).cr_origin, made.close()
def cells(value): return [read() for read in shared(value)]


for step in range(9000):
    abandon("", step & 1), watch(""), run(branch(1)), run(twice(1)), forget(1), origin(), cells(step)

for steps in 0, 1:
    abandon("first", steps)
watch("watched")
print(run(branch(0)), run(branch(4)), run(twice(3)), cells(1000))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    forget(0)
print([str(each.message) for each in caught])
sys.set_coroutine_origin_tracking_depth(1)
print(origin()[0][0][1:])
