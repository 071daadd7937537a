function 1 uncounted 2
translation 0 0 guard 0 int
  goto 1
translation 0 0 guard 0 float
  goto 1
translation 1 0 guard 1 object
  poll; goto 2
translation 1 0 guard 1 text
  goto 2
translation 2 0
  jump_if 0 0 (call is_truthy (get 0)); goto 3; label 0; goto 4
translation 3 0
  return (int 0)

> The live types choose the members, up to the first branch.
select 1 0 live=0:float live=1:object
> It stops where they leave a choice, at native code, and at its budget.
select 1 0 live=0:float
select 1 0 live=0:float live=1:object compiled=2
select 1 0 live=0:float live=1:object tracelet-budget=3
> No translation takes these types.
select 1 0 live=0:nil
> Without live types, or with wholecfg, it is not used.
select 1 1
select 1 2 live=0:float mode=wholecfg

function 2 counted 1
translation 0 1 guard 0 int
  return (int 0)
translation 0 0 guard 0 float
  return (int 1)

> Nor for a function that has counts.
select 2 0 live=0:float
