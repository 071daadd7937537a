# Each type that translations know, in each place where one is looked for, whether it fits or not.
import re
import warnings
from array import array
from types import MappingProxyType

import numpy

warnings.simplefilter("error")
VALUES = """
    3; -2.5; True; None; 'ab'; 'é'; [1,2]; (1,2); {1:2}; {1,2}; frozenset({1}); bytearray(b'ab');
    b'ab'; range(2); {1:2}.keys(); {1:2}.values(); {1:2}.items(); MappingProxyType({1:2});
    iter(range(2)); iter([1,2]); iter((1,2)); iter('ab'); iter(b'ab'); iter({1:2}); iter({1});
    (n for n in (1,2)); enumerate('ab'); zip('ab','cd'); reversed([1,2]); map(abs,(1,2)); 2j;
    memoryview(bytearray(b'ab')); array('d',[1,2]); 2**70; -2**70; numpy.arange(2);
    numpy.ones((2,2)); numpy.float64(1.5); numpy.int8(100); numpy.uint8(200); numpy.int32(7);
    numpy.int64(2); numpy.True_""".split(";")
USES = """
    [x for x in v]; [a for a, b in v]; [*v]; -v; ~v; not v; v + 1; 1 - v; v * 2; v / 2; v // 2;
    v % 2; v << 1; v & 1; v + 0.5; v + v; v == v; v < 2; 1 in v; v in {1: 2}; v in (1, 2); v[1];
    v[:1]; (1, 2, 3, 4)[v]; {1: 2}.get(v); f'{v:3}'; '%d' % v; len(v); int(v); float(v); abs(v);
    bool(v); list(v); tuple(v); sum(v); max(v, 2); range(v); list(enumerate(v));
    list(reversed(v)); list(zip(v, v)); sum(v for _ in 'ab'); (lambda a, b: a)(*v)""".split(";")
BODY = "".join(f"""
    v = make()
    try: results.append({use.strip()})
    except Exception as error: results.append(error)""" for use in USES)

for value in VALUES:
    exec(f"def make(): return {value.strip()}\ndef use(results):{BODY}\n    return results")
    for _ in range(40):
        results = use([])
    print(value.strip(), re.sub("0x[0-9a-f]+", "", repr(results)))
