# Each is hot and stays alive, and most of what it takes does not depend on its length.
kept = []
for n in range(1500):
    exec(f"def f(turns):\n for i in range(turns): x = i * {n}\n return x", space := {})
    kept.append(space["f"])
    total = kept[-1](6000)
print(total)
