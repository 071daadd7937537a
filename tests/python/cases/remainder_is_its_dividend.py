# With a divisor of several digits, a smaller dividend is the result itself.
def count_same(values, modulus):
    same = 0
    for _ in range(4000):
        for value in values:
            same += value % modulus is value
    return same


VALUES = [1000, -1000, 2**30 + 5, 2**31 + 1, 2**40, 2**61 - 5, 2**62 + 1, -2**40]
for modulus in (100003, 2**30 - 1, 2**30, 2**31 + 7, 2**61 - 1, 2**63 - 1, -2**31, -2**50, -7):
    print(modulus, count_same(VALUES, modulus))
