# A profiled frame assigns a global that code has assumed, just after its callee went from the
# driver to native code and returned from there.
LIMIT = 3000000


def count(start):
    while start < LIMIT:
        start += 1
    return start


def caller():
    global LIMIT
    for step in range(12):
        if step == 6:
            count(2999990)
            LIMIT = 31
    return count(0)


print(count(0), caller())
