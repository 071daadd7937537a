# A match that is refused for its first character is one that `re` refuses too.
import random
import re
import zlib

rng = random.Random(5)
ATOMS = ["a", "K", "s", "1", "_", " ", r"\d", r"\D", r"\s", r"\S", r"\w", r"\W", ".", "[a-k]", "[^a]",
         "[^a-kS1]", r"[\d_x]", r"[^\W1]", "[ak_1 x]", "[aéāŁKſs]", "[K-\U00010400]", "é", "\x1c", ""]
CHECKS = ["^", "$", r"\b", r"\B", "(?=a)", "(?!k)", "(?<=a)", "(?<!1)"]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "*+", "++", "{0}", "{2}", "{0,2}"]
TEXTS = ["aK1_ s", "kS\x1c\né", "Ka", "1 ax", "sſK", ""]


def source(depth):
    kind = rng.randrange(8) if depth else 0
    if kind <= 1:
        return rng.choice(ATOMS)
    if kind == 2:
        return rng.choice(CHECKS) + source(depth - 1)
    if kind == 3:
        return rng.choice(["(%s)", "(?>%s)", "(?i:%s)", "(?a:%s)"]) % source(depth - 1)
    if kind == 4:
        return "(?:%s)" % "|".join(source(depth - 1) for _ in range(rng.randint(2, 3)))
    if kind == 5:
        return source(depth - 1) + source(depth - 1)
    return f"(?:{source(depth - 1)}){rng.choice(REPEATS)}" + source(depth - 1)


def answers(pattern, bound):
    found = []
    for text in TEXTS:
        for position in range(-1, len(text) + 2):
            found.append((bound(text, position) is None) + 2 * (not pattern.fullmatch(text, position)))
    return bytes(found)


for batch in range(10):
    checksum = 0
    for _ in range(250):
        pattern = re.compile(source(3), rng.choice([0, 0, re.I, re.A, re.I | re.A, re.S | re.M]))
        checksum = zlib.crc32(answers(pattern, pattern.match), checksum)
    print(checksum)
try:
    answers(pattern, re.compile(b"zz").match)
except TypeError as error:
    print(error)
