# A class's first instances have more room than later ones. Objects made after they die are whole.
class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y


def renew(points, made):
    for n in range(len(points)):
        points[n] = None
        made.append(Point(n, -n))


early = [Point(0, 0) for _ in range(25)]
late = [Point(0, 0) for _ in range(3000)]
made = []
renew(late + [None], [])
points = late + early
del late, early
renew(points, made)
print(all(list(vars(p).items()) == [("x", n), ("y", -n)] for n, p in enumerate(made)))
print(vars(made[-1]))
