import sys
def first(*values):
    return [each for each in values][0]
def double(x): return x * 2
def depth(n): return 0 if n == 0 else 1 + depth(n - 1)

def main():
    result = 0
    for i in range(100 * int(sys.argv[1])):
        result += first(i, 1, 2)
        result += double(i)
        result += depth(5)

main()
