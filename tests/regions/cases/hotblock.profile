function 1 spin 1
translation 0 10 guard 0 float
  goto 1
translation 0 90 guard 0 int
  jump_if 0 0 (call is_truthy (get 0)); goto 0; label 0; goto 1
translation 1 20
  return (int 0)

> One offset's chain, with its own loop. Nothing after it is admitted.
select 1 0 mode=hotblock
