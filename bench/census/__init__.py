"""One loop for each family of opcodes, each common builtin type, and some of the library.

A loop is a function `NAME(n: int) -> object` that does `n` steps and returns what they computed.
Its module's name is its kind.
"""
