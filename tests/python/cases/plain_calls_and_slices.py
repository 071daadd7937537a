# String methods, matches, copies and stepped slices, when their arguments turn out to run code.
import re
import sys


class Place:
    def __index__(self):
        print("asked from", sys._getframe(1).f_code.co_name)
        return 1


class Loud(str):
    def strip(self): return "loud"


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (IndexError, TypeError, ValueError) as error:
        return repr(error)


def texts(text, part, start):
    return text.strip() is text, text.index(part, start), text.startswith((part, "z")), f"{text}{part}!"


def groups(match, name): return match.group(name), match.span()
def joined(parts): return "-".join(parts), list(parts), tuple(parts) is parts
def stepped(items, start, stop, step): return items[start:stop:step]


def assigned(items, start, stop, new):
    items[start:stop] = new
    return items


def backwards(items, cut):
    seen = []
    for each in reversed(items):
        seen.append(each)
        if cut:
            del items[1:]
    return seen


MATCH, ITEMS = re.match("(?P<a>x)(y)?", "xz"), list(range(7))
for step in range(25000):
    texts("some text", "t", step & 3), groups(MATCH, step & 1), joined(["a", "b"])
    stepped(ITEMS, step & 7, step % 5, -1), assigned([1, 2, 3], 1, step & 3, [4])
    backwards([1, 2, 3], False)
for call in [
    (texts, Loud("some text"), "t", 0), (texts, "some \xe9 t", "t", Place()), (texts, "a", "b", 0),
    (texts, "a", 1, 0), (groups, MATCH, "a"), (groups, MATCH, 2), (groups, MATCH, 3),
    (groups, re.match(b"x", bytearray(b"x")), 0), (joined, ["a", 1]), (joined, ("a", Loud("b"))),
    (stepped, ITEMS, 1, 5, 0), (stepped, ITEMS, Place(), 5, 2), (stepped, ITEMS, 9, -99, -2**62),
    (assigned, ITEMS[:], -3, 2, [9]), (assigned, [1], 0, 1, 5), (backwards, [1, 2, 3, 4], True),
]:
    print(attempt(*call))
BOUNDS = [None, -9, -2, 0, 3, 9]
for _ in range(200):
    slices = [stepped(ITEMS, a, b, c) for a in BOUNDS for b in BOUNDS for c in (-3, -1, 1, 2)]
print(slices, [assigned(own, a, 4, own) for a in BOUNDS for own in [ITEMS[:]]])
