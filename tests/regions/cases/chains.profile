function 1 order 2
translation 0 5 guard 0 text
  return (int 0)
translation 0 900
  return (int 1)
translation 0 50 guard 0 int|float
  return (int 2)
translation 0 1 guard 0 int guard 1 int
  return (int 3)
translation 0 20 guard 0 object
  return (int 4)
translation 0 2 guard 0 object
  return (int 5)

> Hottest first, but never after a block that accepts as much. A repeated guard is dropped.
select 1 0

function 2 starts 2
translation 0 100
  jump_if 0 0 (call is_truthy (get 1)); set 0 (box float (float 1)); goto 1; label 0; goto 1
translation 1 60 guard 0 int
  set 0 (box float (float 2)); goto 2
translation 1 40 guard 0 float
  set 0 (singleton nil); goto 2
translation 2 60 guard 0 float
  return (int 0)
translation 2 40 guard 0 nil
  return (int 1)

> Each arc starts at the first member that can pass, and a member that cannot fail has no else.
select 2 0

function 3 copy 2
translation 0 60 guard 0 int accepts any guard 1 object accepts object|text refined 0 int
  poll; goto 1
translation 0 40 guard 0 float accepts any guard 1 object accepts object|text refined 0 float
  poll; goto 1
translation 1 60 guard 0 int
  return (int 0)
translation 1 40 guard 0 float
  return (int 1)

> Equal blocks merge. Only the guard in which they differ is relaxed, and its postcondition goes.
select 3 0
> Not if the hottest has its share of the runs.
select 3 0 relax-percent=60

function 4 numbers 1
translation 0 30 guard 0 int accepts int|float
  return (int 0)
translation 0 30 guard 0 float accepts int|float
  return (int 0)
translation 0 50 guard 0 object accepts object|text
  return (int 0)

> Merged blocks are hotter together. A guard that merges nothing stays narrow.
select 4 0

function 5 unequal 1
translation 0 60 guard 0 int accepts any
  return (int 0)
translation 0 40 guard 0 float accepts any
  return (int 1)

> Different bodies do not merge.
select 5 0
