# Two nested loops, with a branch in the inner one and a path that was never seen.
function 7 nested 2
translation 0 1
  goto 10
translation 10 11
  jump_if 0 0 (call is_truthy (get 0)); goto 20; label 0; goto 70
translation 20 1000
  jump_if 0 0 (call is_truthy (get 0)); goto 30; label 0; goto 40
translation 30 100
  poll; poll; goto 50
translation 40 900
  poll; poll; goto 50
translation 50 1000
  jump_if 0 0 (call is_truthy (get 0)); goto 20; label 0; goto 60
translation 60 10
  jump_if 0 0 (call is_truthy (get 0)); goto 10; label 0; goto 65
translation 70 1
  return (int 0)

> At the function's entry, the region is all that can be reached.
select 7 0
> At an inner header, the outer loop's back edge is a link.
select 7 20
> The budget takes the hottest first, and reports what it left out.
select 7 20 region-budget=11
> A budget that is just enough truncates nothing.
select 7 20 region-budget=19
> The entry is admitted whatever the budget.
select 7 20 region-budget=0
> Thresholds leave out rare blocks and unlikely arcs, which is no truncation.
select 7 20 min-block-share=0.05
select 7 20 min-arc-probability=0.2
> Native code ends a region only on request.
select 7 10 compiled=10 compiled=20 stop-at-compiled=1
select 7 50 compiled=60
> There is nothing to compile.
select 7 65
select 8 0

# A generic translation of cold code comes before the warm one by offset.
function 1 cold 1
translation 0 50
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 0
  return (int 0)
translation 2 50
  return (int 1)

> Cold code is admitted, but last.
select 1 0
select 1 0 region-budget=5
> wholecfg looks at neither counts nor thresholds.
select 1 0 region-budget=5 mode=wholecfg
select 1 0 mode=wholecfg min-block-share=0.5

function 2 crowded 1
translation 0 100
  goto 1
translation 1 90 guard 0 int
  poll; poll; poll; return (int 0)
translation 1 10 guard 0 float
  return (int 0)

> A chain whose hottest member does not fit is left to a link, not to a failing guard.
select 2 0 region-budget=5

# A loop that suspends in every turn.
function 3 generator 1
translation 0 1
  goto 10
translation 10 100
  poll; return (int 3)
translation 20 100
  goto 10

> No arc leads to the entry, so the back edge closes no loop around it, and is followed.
select 3 20
