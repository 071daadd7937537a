# Each collector walks what native code has made, and an incremental one also its frames.
import gc
import weakref


class Node:
    def __init__(self, parent):
        self.parent, self.parts = parent, [parent, (parent, self), {"own": self}]


def grow(parent, depth):
    node = Node(parent)
    if depth:
        node.children = frozenset(grow(node, depth - 1) for _ in "ab")
        node.visit = lambda: node
    return node


def run():
    kept, dead = [], 0
    for i in range(3000):
        tree = grow(None, 3)
        kept.append((weakref.ref(tree), tree if i % 100 == 0 else None))
    del tree
    gc.collect()
    for reference, tree in kept:
        dead += reference() is None
    return dead, sum(len(tree.visit().children) for _, tree in kept if tree)


def collects_by_itself():
    starts = []
    gc.callbacks.append(lambda phase, _: starts.append(phase))
    for _ in range(50000):
        Node(None)
    return len(starts) > 10


gc.set_threshold(20, 2, 2)
print(run(), collects_by_itself())


def annotated():
    def inner(x: int):
        pass
    return inner.__annotate__.__qualname__


print({annotated() for _ in range(20000)})
