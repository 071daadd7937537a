# A vectorized loop stops at the same item, with the same variables, and follows overlapping buffers.
import signal
from array import array


def scale(a, b, c, start, stop, k):
    i = x = None
    try:
        for i in range(start, stop):
            x = a[i] * k
            c[i] = (x - b[i]) / 3.0
    except IndexError as error:
        print(error, i, x)
    return i, x


def mix(a, b, c):
    for i in range(len(c)):
        c[i] = a[i] ^ b[i]


def backwards(a):
    for i in range(len(a) - 1, 0, -1):
        a[i] = a[i - 1] + 0.1


def smear(a):
    for i in range(1, len(a)):
        a[i] = a[i - 1] * 1.5


def numbers(n):
    return memoryview(array("d", [(-1) ** i * i / 7 for i in range(n)]))


def digest(*buffers):
    return [hash(tuple(each.cast("B").cast("q"))) for each in buffers]


for _ in range(80):
    scale(numbers(40), numbers(40), numbers(40), 0, 40, 0.3)
    mix(bytes(50), bytes(50), bytearray(50))
    backwards(numbers(30))
    smear(numbers(30))
for n in (0, 1, 8, 9, 10, 17, 1024, 1025, 1033, 3000):
    for sizes in ((n, n, n), (n // 2, n, n), (n, n // 3, n), (n, n, max(n - 1, 0))):
        buffers = [numbers(size) for size in sizes]
        print(scale(*buffers, n % 3, n, 1.1), digest(*buffers))
    for shift in (0, 1, 2, 7, 9):
        whole = numbers(n + shift)
        print(scale(whole, whole, whole[shift:], 0, n, -0.7), digest(whole))
        print(scale(whole[shift:], whole, whole, 0, n, float("inf")), digest(whole))
    a, b, out = numbers(n), numbers(n), bytearray(n)
    backwards(a)
    smear(b[1:])
    mix(bytes(i * 7 % 256 for i in range(n)), bytes(i % 251 for i in range(n)), out)
    print(digest(a, b), sum(out), out[-3:])


def alarm(*_):
    raise KeyboardInterrupt


signal.signal(signal.SIGALRM, alarm)
a = numbers(5000)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    while True:
        scale(a, a, a, 0, 5000, 1.0)
except KeyboardInterrupt:
    print("interrupted")
