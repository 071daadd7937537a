# A property's setter that native code leaves midway puts nothing on its caller's stack.
class Cell:
    @property
    def value(self):
        return self._value

    @value.setter
    def value(self, new):
        self._value = new + new


def fill(cell, items):
    for item in items:
        cell.value = item
    return cell.value


print(fill(Cell(), [1] * 20000 + ["a", 2.5, (1,), 7]))
