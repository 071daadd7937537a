# An operator's method leaves its result above operands that fill a generator's whole stack.
class Odd:
    def __add__(self, other):
        return NotImplemented if other % 1000 == 999 else None

    def __lt__(self, other):
        return None if other % 1000 == 999 else False


odd, failures, neighbours = Odd(), 0, []
for step in range(30000):
    # With other sizes of frame, so that one ends where its block does.
    for each in ((odd + n for n in [step]), (odd < n for n in [step] for _ in [0]),
                 (odd < n for n in [step])):
        try:
            neighbours[step % 50:] = [list(each), (n for n in ()), Odd()]
        except TypeError:
            failures += 1
print(failures, neighbours[-3])
