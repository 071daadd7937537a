# Each block of the loop has size 5, and the one with the branch 3.
function 1 loop 1
translation 0 100
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 40
  poll; poll; goto 3
translation 2 60
  poll; poll; goto 3
translation 3 100
  poll; poll; goto 4
translation 4 100
  poll; poll; goto 5
translation 5 100
  poll; poll; goto 0

> The heavier arm, until the loop closes. Native code on the way does not end a fit trace.
select 1 0 mode=hottrace compiled=4
> Closing the loop is worth more fitness than there is.
select 1 0 mode=hottrace trace-fitness=13 trace-branch-penalty=0
> If it is not, the trace ends where the fitness does.
select 1 0 mode=hottrace trace-fitness=13 trace-branch-penalty=0 trace-loop-quality=5
> A balanced branch costs fitness.
select 1 0 mode=hottrace trace-fitness=13 trace-branch-penalty=6 trace-loop-quality=5
> Native code a little earlier, or a little later, is a better end.
select 1 0 mode=hottrace trace-fitness=13 trace-branch-penalty=0 trace-loop-quality=5 compiled=3
select 1 0 mode=hottrace trace-fitness=13 trace-branch-penalty=0 trace-loop-quality=5 compiled=5
> The size budget cuts a trace short.
select 1 0 mode=hottrace region-budget=10
> A back edge below the entry is a link.
select 1 4 mode=hottrace

function 2 rotated 1
translation 0 1
  goto 3
translation 1 99
  poll; poll; goto 2
translation 2 99
  poll; poll; goto 3
translation 3 100
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 4

> A back edge that closes no loop is followed while the trace can pay for it.
select 2 0 mode=hottrace
> Otherwise the trace ends at that loop's header.
select 2 0 mode=hottrace trace-back-edge-penalty=9000

function 3 typed 1
translation 0 10
  set 0 (box int (int 1)); goto 1
translation 1 500 guard 0 float
  return (int 0)
translation 1 10 guard 0 int
  return (int 1)

> The hottest member that the trace's types allow.
select 3 0 mode=hottrace

function 4 outer 2
translation 0 10
  inline_call 5 1 1 0 0 0 0 0; label 0; return (int 0)
function 5 middle 2
translation 0 10
  inline_call 6 1 1 0 0 0 0 0; label 0; inline_return; return (int 0)
function 6 inner 1
translation 0 10
  inline_return; return (int 0)

> Each level of calls takes fitness.
select 4 0 mode=hottrace
select 4 0 mode=hottrace trace-call-penalty=2000
