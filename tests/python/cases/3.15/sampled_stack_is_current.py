# The sampling profiler caches a frame's callers until it hears that the frame has been left.
import os
from _remote_debugging import RemoteUnwinder

unwinder = RemoteUnwinder(os.getpid(), cache_frames=True)


def sample():
    (interpreter,) = unwinder.get_stack_trace()
    return tuple(frame.funcname for frame in interpreter.threads[0].frame_info)


def leaf(i):
    for _ in range(2):
        pass
    return sample() if i % 500 < 2 else None


def left(i):
    return leaf(i)


def right(i):
    return leaf(i)


def steps():
    while True:
        yield sample()


def up(generator):
    return next(generator)


def down(generator):
    for stack in generator:
        return stack


def run():
    generator, stacks = steps(), set()
    for i in range(20000):
        stacks.add((i & 1, (left if i & 1 else right)(i)))
    for i in range(6000):
        stacks.add((i & 1, (up if i & 1 else down)(generator)))
    return sorted(each for each in stacks if each[1])


print(*run(), sep="\n")
