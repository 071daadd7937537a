# Many greenlets, as connections of a server, each parked inside a hot handler. A mapping for each
# would use up the kernel's 65,530 in a larger run.
from greenlet import greenlet, getcurrent
hub = getcurrent()
def handler():
    t = 0
    for turn in range(3):
        for i in range(60): t += i * turn
        hub.switch()
    return t
def mappings():
    with open("/proc/self/maps") as file: return len(file.readlines())
before = mappings()
parked = [greenlet(handler) for _ in range(5000)]
for _ in range(3):
    for each in parked: each.switch()
print("few mappings:", mappings() - before < 500)
print(sum(each.switch() for each in parked))
