# Hooks and special methods that native code calls itself, when they give something unusual.
import dataclasses
import enum
import traceback


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except AttributeError as error:
        return repr(error), error.name, type(error.obj).__name__
    except Exception as error:
        return repr(error), len(traceback.extract_tb(error.__traceback__))


def give(value):
    if isinstance(value, type):
        raise value
    return value


class Sized:
    def __init__(self, value): self.value = value
    def __len__(self): return give(self.value)
    def __contains__(self, item): return give(item)
    def __iter__(self): return give(self.value)
    def __rmul__(self, other): return give(self.value)
    def __eq__(self, other): return give(self.value)


class Truthful(Sized):
    def __bool__(self): return give(self.value)


class Steps:
    def __init__(self, values): self.values = list(values)
    def __iter__(self): return self
    def __next__(self): return give(self.values.pop() if self.values else StopIteration)


class Field:
    def __get__(self, instance, owner=None): return give(instance.value), owner.__name__
    def __set__(self, instance, value): instance.value = give(value)


class Default:
    def __get__(self, instance, owner): return give(instance.value)


class Model:
    field, default = Field(), Default()
    def __init__(self, value): self.value = value


class Proxy:
    def __init__(self, value): object.__setattr__(self, "value", value)
    def __getattr__(self, name): return give(self.value), name
    def __setattr__(self, name, value): setattr(self.value, name, give(value))


class Total(Sized):
    def __getattribute__(self, name): return give(object.__getattribute__(self, "value"))


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


class Colour(enum.Enum):
    RED = 1


class Index:
    def __index__(self): return 3
    def __repr__(self): return "Index()"


def length(value): return len(Sized(value))
def sized_truth(value): return not Sized(value)
def truth(value): return not Truthful(value)
def lacks(value): return value not in Sized(0)
def scaled(value): return 2 * Sized(value)
def same(value): return Sized(value) == "text"
def walked(value): return [each for each in Sized(value)]
def stepped(value): return [each for each in Steps([1, value, 2])]
def read_field(value): return Model(value).field
def read_default(model): return model.default
def read_proxy(proxy): return proxy.missing
def call_total(value): return Total(value).anything()
def frozen(value): return Frozen(value)
def colour(value): return Colour(value).value


def write_field(value):
    model = Model(0)
    model.field = value
    Proxy(model).other = value
    return vars(model)


USUAL = {length: 2, sized_truth: 0, truth: True, lacks: True, scaled: 4, same: False, stepped: 3,
         read_field: 1, write_field: 1, frozen: 1, colour: 1, call_total: list}
USUAL[call_total] = [].copy
for step in range(9000):
    for function, value in USUAL.items():
        function(value)
    walked(iter(())), read_default(Model(1)), read_proxy(Proxy(1))

for value in 0, -1, True, 2 ** 70, 1.5, Index(), [], NotImplemented, AttributeError, StopIteration, KeyError:
    print(value)
    for function in *USUAL, walked:
        print(" ", function.__name__, attempt(function, value))
    print(" ", attempt(read_default, Model(value)), attempt(read_proxy, Proxy(value)))

model, proxy = Model(1), Proxy(2)
model.default = "own"
object.__setattr__(proxy, "missing", "own")
print(read_default(model), read_proxy(proxy), read_default(Model(1)), read_proxy(Proxy(2)))
Field.__get__ = lambda *_: "replaced"
del Proxy.__getattr__
print(read_field(1), attempt(read_proxy, Proxy(2)))
