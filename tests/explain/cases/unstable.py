import sys

def total(values):
    result = 0
    for value in values:
        result = result + value * 2
    return result

whole = list(range(1000))
mixed = [i + 0.5 if i % 3 == 2 else i for i in whole]
for values in whole, mixed:
    for _ in range(int(sys.argv[1])):
        total(values)
