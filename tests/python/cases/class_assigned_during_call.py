# A check of an instance's class, which code relies on across a call that changes it.
import gc


class Awake:
    def state(self): return "awake"


class Asleep:
    def state(self): return "asleep"


class Meta(type):
    def kind(cls): return "first"


class OtherMeta(type):
    def kind(cls): return "second"


class Ruled(metaclass=Meta):
    level = 1


def around(thing, action):
    before = thing.state(), Ruled.level
    list(map(action, [thing]))
    return before, thing.state(), Ruled.level, Ruled.kind()


def sleep(thing): thing.__class__ = Asleep
def change_class(thing): Awake.state = lambda self: "changed"
def change_metaclass(thing): Ruled.__class__ = OtherMeta
def promote(thing): Ruled.level += 1


for action in sleep, change_metaclass, change_class, promote:
    for step in range(9000):
        around(Awake(), id)
    print(around(Awake(), action), around(Awake(), id))


def read(thing): return thing.value


# Each class may get the address of the one before.
for number in range(6):
    made = type("Made", (), {"value": number})
    print(sum(read(made()) for _ in range(6000)))
    del made
    gc.collect()
