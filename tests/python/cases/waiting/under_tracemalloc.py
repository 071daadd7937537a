# A program that is hot before tracemalloc starts goes on under it.
import tracemalloc
def leaf(i): return i & 7
def main(n):
    t = 0
    for _ in range(n):
        for i in range(200): t = (t + leaf(i)) & 63
    return t
print(main(300))
tracemalloc.start()
print(main(1000))
