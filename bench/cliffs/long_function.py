"""A hot function of many branches on small ints, as generated code has."""

BODY = "".join(
    f"    if (s + i) % {n % 97 + 2} == 0: s += {n}\n    else: s ^= {n}\n" for n in range(100))
exec(f"def step(s, i):\n{BODY}    return s")
step = globals()["step"]
total = 0
for i in range(200_000):
    total = step(total, i)
print(total)
