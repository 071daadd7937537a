"""A tree's size, by recursion through sum() of a generator expression. The tree is 150 deep."""


class Node:
    def __init__(self, kids: "list[Node]") -> None:
        self.kids = kids
        self.weight = len(kids) + 1


def size(node: Node) -> int:
    return node.weight + sum(size(kid) * 2 % 1009 + kid.weight * kid.weight for kid in node.kids)


tree = Node([])
for _ in range(150):
    tree = Node([tree, Node([])])
print(sum(size(tree) for _ in range(800)))
