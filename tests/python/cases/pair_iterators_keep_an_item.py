# enumerate, zip and dict.items() reuse one result tuple, which holds the latest item and no other.
class Item:
    alive = 0
    def __init__(self): Item.alive += 1
    def __del__(self): Item.alive -= 1

TEMPLATE = """
def consume(items):
    for i, item in {}:
        items[i] = None
        total = 0
        for j in range(20): total += j
        if i == len(items) - 1: print("alive at the last step:", Item.alive)
"""
for pairs, kind in (("enumerate(items)", list), ("zip(range(len(items)), items)", list),
                    ("items.items()", lambda items: dict(enumerate(items)))):
    exec(TEMPLATE.format(pairs))
    consume(kind(Item() for _ in range(20_000)))
