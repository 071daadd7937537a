# A global's int is hidden from the daemon, so division by it has code of its own.
SOURCE = """
def run():
    total = 0
    for _ in range(700):
        for x in dividends:
            total = hash((total, x // divisor, x % divisor))
    return total
print(divisor, run())
"""
TOP = 2 ** 63 - 1
for divisor in (1, 2, 3, 7, 256, 257, 1000003, 2 ** 62, 2 ** 62 + 1, TOP, -1, -7, 2 ** 64):
    near = [x for x in (divisor - 1, divisor, -divisor, 1 - divisor) if abs(x) <= TOP]
    exec(SOURCE, {"divisor": divisor, "dividends": [0, 1, -1, TOP, -TOP, TOP // 3, *near]})
