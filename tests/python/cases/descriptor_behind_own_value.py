# A descriptor with no __set__ counts only while the instance has no value, and until it gets one.
class Field:
    def __get__(self, instance, owner): return "deferred"


class Model:
    name = Field()


def read(model): return model.name, getattr(model, "name", None)
def write(model, value): model.name = value


plain, with_dict = Model(), Model()
with_dict.__dict__ = {}
CHANGES = [lambda: None, lambda: setattr(Field, "__set__", lambda *_: None),
           lambda: delattr(Field, "__set__"), lambda: delattr(Field, "__get__")]
for change in CHANGES:
    change()
    for step in range(20000):
        for model in plain, with_dict:
            write(model, step)
            last = read(model)
    print(last, read(plain), str(read(Model())[0])[:8])
