# Asynchronous generators that yield, wait, end, raise, and are misused.
import types


@types.coroutine
def pause():
    yield "paused"


async def ticks(count, fault=None):
    for n in range(count):
        if n % 3 == 0:
            await pause()
        yield (n, n) if n % 2 else StopIteration(n)
    if fault:
        raise fault


async def consume(turn):
    seen = []
    source = ticks(turn % 5, [None, KeyError, StopAsyncIteration, GeneratorExit][turn % 4])
    try:
        async for item in source:
            seen.append(repr(item))
    except BaseException as error:
        seen.append(repr(error))
    step = anext(source)
    for _ in range(2):
        try:
            await step
        except (StopAsyncIteration, RuntimeError) as error:
            seen.append(repr(error))
    return (*seen, source.ag_running, source.ag_frame)


def drive(coroutine):
    pauses = 0
    try:
        while coroutine.send(None):
            pauses += 1
    except StopIteration as end:
        return pauses, end.value


for outcome in sorted({drive(consume(turn)) for turn in range(20000)}, key=repr):
    print(outcome)
