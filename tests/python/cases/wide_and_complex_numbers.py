# Arithmetic past 64 bits and on complex numbers, at the edges of what native code does itself.
import itertools

from support.trial import trial

MASK = 2**64 - 1


WHOLES = [0, 1, 200, 257, 63, 64, 127, 128, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 2**127, 2**128 - 1,
          2**128, -1, -2**70, True, 1.5]
PAIRS = list(itertools.product(WHOLES, repeat=2))
HASHES = [(2**63 + 5, 2**62 + 1), (2**62 + 5, 2**63 + 9), (2**64 - 3, 2**63 + 3)]
for expression in ("a + b", "a * b", "a & b", "a | b", "a ^ b", "a * 4 - b", "(a * b) % 1000003",
                   "(a * b + 12345) & MASK", "(a * b) % 2**64", "(a * b) >> 70", "a * 9 % b",
                   "(a ^ a << 13) & 0xFFFFFFFFFFFFFFFF", "a % b is a", "a ^ b is a ^ b"):
    trial(expression, HASHES, PAIRS)
for expression in ("a << b", "a >> b"):
    trial(expression, [(2**63 + 1, 13), (2**64 - 1, 0)], [(a, b) for a, b in PAIRS if b < 200])
trial("(a ^ b) is int('7')", [(2**63, 2**62)], [(2**63, 2**63 + 7)])

REALS = [0.0, -0.0, 1.5, 1e200, float("inf"), float("nan")]
POINTS = [complex(*parts) for parts in itertools.product(REALS, repeat=2)]
for operator in "+-*/":
    trial(f"a {operator} b", [(1 + 2j, 3j)], list(itertools.product(POINTS, POINTS[::5])))
    for usual in (0.5, 2):
        odd = list(itertools.product(POINTS, REALS + [0, 2**60, True]))
        trial(f"a {operator} b, b {operator} a", [(1 + 2j, usual)], odd)
trial("a ** b", [(1 + 2j, 2)], list(itertools.product(POINTS + [-1j, -2 - 0j], (2, 3))))
trial("a.real, a.imag, abs(a)", [(3 + 4j, 0)], [(a, 0) for a in POINTS + [1.5e308 + 1.5e308j, 2]])
trial("complex(a, b)", [(1.5, 2)], list(itertools.product(REALS + [True], REALS + [3])))
