# Recursion through a property or __getitem__ goes as deep as the interpreter's, which uses no C stack.
import sys
sys.setrecursionlimit(10**6)
class A:
    def __getitem__(s,n): return s[n-1]+1 if n else 0
    @property
    def p(s):
        s.n-=1
        return s.p+1 if s.n else 0
def f(n): return f(n-1)+1 if n else 0
def prop(n):
    a=A(); a.n=n+1; return a.p
for g in f,prop,lambda n:A()[n]:
    for i in range(3000): g(5)
    try: print(g(200000))
    except RecursionError as e: print('RecursionError')
