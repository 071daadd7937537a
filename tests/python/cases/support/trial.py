# Makes an expression hot with the usual pairs of `a` and `b`, then prints it for the odd ones.
import sys


def trial(expression, usual, odd):
    names = dict(sys._getframe(1).f_globals)
    exec(f"""def run(pairs):
    for a, b in pairs:
        try: result = {expression}
        except Exception as error: result = error
        if pairs is not usual: print(repr(result))""", names)
    names["usual"] = usual = usual * (6000 // len(usual))
    print(expression)
    names["run"](usual)
    for pair in usual[:3] + odd:
        names["run"]([pair])
