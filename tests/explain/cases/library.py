import sys

def main():
    values, found = [i * 7919 % 1000 for i in range(1000)], 0
    for i in range(int(sys.argv[1])):
        found += i % 2
        found += len(sorted(values))

main()
