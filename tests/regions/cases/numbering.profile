function 900 caller 3 position 4000000000 entry 5
point 1 dead 1 dead 2
point 77
translation 1 10
  assume 55; return (int 0)
translation 5 10 guard 0 int accepts int|float
  set 1 (box object (address 70)); set 2 (box int (word 12))
  at 6
  inline_call 31 1 1 1 0 9 40 41; inline_call 32 1 1 1 0 9 40 41
  call_vm observe 1 3 (context) (int 0)
  label 41; label 40; goto 1
function 31 callee"\ 2 position 12
translation 0 10
  write 500 (box object (address 70)); inline_return (read 500 value); return (int 0)

> Symbols, functions, labels and variables count from 0; the entry comes first; unused points go.
select 900 5 full=1
