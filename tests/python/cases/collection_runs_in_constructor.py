# A collection that a new instance makes due is over before the statement after its construction.
import itertools

numbers, log = itertools.count(), []


class Cycle:
    def __init__(self): self.me = self
    def __del__(self): log.append(next(numbers))


def run():
    for _ in range(40000):
        Cycle()
        log.append(next(numbers))


run()
print(all(a < b for a, b in itertools.pairwise(log[:40000])))
