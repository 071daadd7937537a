# The operands of an instruction are finalized in CPython's order. That is the usual one, since
# an instruction has another while it is not specialised, as when it is being recorded.
log=[]
class D:
    def __init__(s,n): s.n=n
    def __del__(s): log.append(s.n)
class H(D):
    # A set drops its items in the order of their hashes, so those must not be addresses.
    def __hash__(s): return ord(s.n)
class G(D):
    def __getitem__(s,k): log.append('.'); return 1
    def __setitem__(s,k,v): log.append('.')
    def __add__(s,o): del s,o; log.append('.'); return 1
    def __lt__(s,o): log.append('.'); return True
    def __ge__(s,o): log.append('.'); return D('r')
    def m(s,a,b=1,**k): log.append('.')
    @property
    def p(s): return 1
    @p.setter
    def p(s,v): log.append('.')
class I:
    def __init__(s,a,b): pass
for e in ["D('a')==D('b')","D('a') is D('b')","D('a') in [D('b')]","{}.get(D('a'),D('b'))","{1:D('c')}.get(D('a'),D('b'))","D('a').x=D('b')","G('a')[D('b')]","G('a')[D('k')]=D('v')","G('a')+G('b')","G('a')<G('b')","x=1 if G('a')>=G('b') else 0","G('a').p=D('v')","G('a').m(D('b'),z=D('c'))","I(D('a'),D('b'))","{1:D('a'),1:D('b')}","{D('a'):D('b')}[D('k')]=D('v')","[D('a'),D('b')][0]=D('v')","[D('a')].append(D('b'))","[D('a')].insert(0,D('b'))","zip([D('a')],[D('b')])","{H('a')}.add(H('b'))","[D('a')]+[D('b')]","a,b=D('a'),D('b');del a,b","isinstance(D('a'),D)"]:
    d=dict(globals()); exec(f"def f():\n r=[]\n for i in range(8000):\n  {e}\n  r.append(''.join(log)); log.clear()\n return max(set(r),key=r.count)",d)
    print(e,d['f']())
