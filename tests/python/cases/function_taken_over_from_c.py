# A C extension may give a Python function another way to be called, at any time.
import ctypes

Vectorcall = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 4)
replacement = Vectorcall(lambda *_: 1000)


def step(n):
    return n % 3


def run():
    total = 0
    for n in range(60000):
        if n == 59990:
            ctypes.pythonapi.PyFunction_SetVectorcall(ctypes.py_object(step), replacement)
        total += step(n)
    return total


print(run())
