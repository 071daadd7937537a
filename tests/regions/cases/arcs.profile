function 1 diamond 1
translation 0 100
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 30
  goto 2
translation 2 100
  return (int 0)

> Each arc follows from the counts of the blocks.
select 1 0

function 2 counted 1
translation 0 100 arc 1 80
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 30
  goto 2
translation 2 100
  return (int 0)

> An arc that the client counted is not inferred.
select 2 0

function 3 crossed 1
translation 0 60 guard 0 int
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 0 40
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 50
  return (int 0)
translation 2 50
  return (int 0)

> No sum has a single unknown, so each arc gets half of its colder end.
select 3 0

function 4 returning 1
translation 0 100
  jump_if 0 0 (call is_truthy (get 0)); return (int 0); label 0; goto 1
translation 1 5
  return (int 0)

> A block that may return does not give all its runs to its one arc.
select 4 0

function 5 stale 1
translation 0 10
  goto 1
translation 1 500
  return (int 0)

> An arc gets no more than its source had.
select 5 0
