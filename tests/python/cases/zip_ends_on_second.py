# When zip's second iterator ends first, the items die in CPython's order.
order = []


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        order.append(self.name)


def loop():
    for _ in range(3000):
        order.clear()
        for left, right in zip([Noisy("a"), Noisy("spare")], [Noisy("b")]):
            left = right = None


loop()
print(order)
