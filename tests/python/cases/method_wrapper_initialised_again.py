# A static and a class method get other functions, and their class does not change.
class A:
    @staticmethod
    def s(): return 1
    @classmethod
    def c(k): return 1
def f():
    t = 0
    for i in range(30000):
        if i == 25000:
            A.__dict__['s'].__init__(lambda: 2); A.__dict__['c'].__init__(lambda k: 3)
        t += A.s() + A.c()
    return t
print(f())
