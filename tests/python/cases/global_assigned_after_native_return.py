# A profiled frame assigns a global that code has assumed, just after its callee went from the
# driver to native code and returned from there.
LIMIT = 30


def count(start):
    while start < LIMIT:
        start += 1
    return start


def caller(step):
    global LIMIT
    total = count(0.5 if step >= 30000 else 0)
    if step == 30000:
        count(0.5)
        LIMIT = 31
    return total


print(sum(map(caller, range(30010))))
