"""Constructs that the linters' Python cannot parse, and that are therefore kept as text."""

exec('''
def except_star(n: int) -> object:
    total = 0
    for i in range(n):
        try:
            raise ExceptionGroup("both", [KeyError(i), ValueError(i)])
        except* KeyError as keys:
            total += len(keys.exceptions)
        except* ValueError:
            total += 2
    return total


def t_strings(n: int) -> object:
    name, total = "a", 0
    for i in range(n):
        template = t"{i:>4} and {name!r}"
        total += len(template.strings) + template.interpolations[0].value
    return total


def type_parameters(n: int) -> object:
    total = 0
    for i in range(n):
        def first[T](items: list[T]) -> T:
            return items[0]
        type Pair[T] = tuple[T, T]
        total += first([i]) + len(Pair.__type_params__)
    return total


def lazy_annotations(n: int) -> object:
    total = 0
    for _ in range(n):
        class Record:
            size: int
        total += len(Record.__annotations__)
    return total
''')
