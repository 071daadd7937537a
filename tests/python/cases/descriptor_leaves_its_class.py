# CPython holds a descriptor while its method runs: that counts, and it dies only afterwards.
from sys import getrefcount

events = []


class Witness:
    def __init__(self, name): self.name = name
    def __del__(self): events.append(self.name)


class Field(Witness):
    def __get__(self, instance, owner):
        local = Witness("local") if leaving else None
        if leaving:
            del owner.field, self
            return leaving() if callable(leaving) else local.name
        return getrefcount(self)

    def __set__(self, instance, value):
        counts.add(getrefcount(self))
        if leaving:
            del type(instance).field, self
            events.append("still there")


class Model:
    pass


def absent(): raise AttributeError("none")
def read(model): return [0, 0, 0][0], model.field
def call(model): return [0, 0, 0][0], Model().field.__class__.__name__
def read_with_full_stack(model): return model.field


def write(model):
    model.field = Witness("value")
    return [model] * 2, 1, 2


for use in read, call, read_with_full_stack, write:
    for ending in True, absent:
        Model.field, leaving, counts, results = Field("field"), False, set(), set()
        model = Model()
        for _ in range(9000):
            result = use(model)
            results.add(result if use is not write else 0)
        leaving = ending
        events.clear()
        try:
            use(model)
        except AttributeError as error:
            events.append((error.name, type(error.obj).__name__))
        print(use.__name__, results, counts, events)
