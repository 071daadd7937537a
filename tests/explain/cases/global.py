import sys

scale = 2
def scaled(count):
    result = 0
    for i in range(count):
        result += i % 7 * scale
    return result

rounds = int(sys.argv[1])
for turn in range(rounds):
    scaled(1000)
    if turn > rounds // 2:
        globals()["scale"] = turn
