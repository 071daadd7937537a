"""Generated scripts, each with one loop that runs 6,000 times, are compiled, run and dropped."""

SCRIPT = "def f(n):\n    t = 0\n    for i in range(n): t += i * %d\n    return t\nr = f(6000)"
total = 0
for i in range(4000):
    names: dict[str, int] = {}
    exec(SCRIPT % i, names)
    total += names["r"]
print(total)
