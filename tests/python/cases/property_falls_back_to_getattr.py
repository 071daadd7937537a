# A hot property starts to raise AttributeError, which __getattr__ answers.
class A:
    @property
    def p(self):
        if self.n >= 25000: raise AttributeError("p")
        return 1
    def __getattr__(self, name): return 2
def f():
    a = A(); t = 0
    for i in range(30000):
        a.n = i
        t += a.p
    return t
print(f())
