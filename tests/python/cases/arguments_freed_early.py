# A callee that drops its argument frees it there, however it was called.
log = []


class Noisy:
    def __del__(self): log.append("freed")


def deletes(x):
    del x
    log.append(sum(i for i in range(3)))
    for i in range(30):
        i += 1


def clears(x):
    x = None
    log.append(x)
    for i in range(30):
        i += 1


def run(callee):
    seen = set()
    for _ in range(15000):
        callee(*[Noisy()])
        callee(**{"x": Noisy()})
        callee(Noisy())
        seen.add(tuple(log))
        log.clear()
    exec("callee(Noisy())")
    print(seen, log)
    log.clear()


run(deletes)
run(clears)
