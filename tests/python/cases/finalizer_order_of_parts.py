# The parts of a container are finalized in CPython's order, shared ones too.
log=[]
class D:
    def __init__(s,n,o=None): s.n=n; s.o=o
    def __del__(s): log.append(s.n)
    def __call__(s,*a): pass
class P: pass
class L(list): pass
class S(dict): pass
def shared():
    b=D('b'); return (b,D('c'),D('a',b))
def dic(): return {D('k'):D('v')}
def sl(): return slice(D('a'),D('b'),D('c'))
def fil(): return filter(D('f'),[D('i')])
def mp(): return map(D('f'),[D('i')])
def ls():
    l=L([D('a'),D('b')]); l.x=D('x'); return l
def fn():
    c=D('c')
    def g(a=D('d'),*,k=D('k')): return c
    g.x=D('x'); return g
def ex():
    e=Exception(D('a')); e.x=D('x'); return e
def inst():
    p=P(); p.a=D('a'); p.b=D('b'); p.__dict__; return p
def run(m):
    r=set()
    for i in range(8000):
        x=m(); x=None
        r.add(''.join(log)); log.clear()
    print(m.__name__,sorted(r))
for m in shared,dic,sl,fil,mp,ls,fn,ex,inst: run(m)
