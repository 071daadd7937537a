# CPython rounds an int to the nearest float, whatever the rounding mode.
import ctypes
FE_DOWNWARD = 0x400
ctypes.CDLL("libm.so.6").fesetround(FE_DOWNWARD)
def convert(first):
    return {(float(first + i % 4), (first + i % 4) * 1.0) for i in range(100000)}
print(sorted((int(a), int(b)) for a, b in convert(2**53 + 1)))
