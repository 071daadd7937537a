function 1 parts 1
translation 0 10
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 1
  poll; goto 3
translation 2 9
  poll; goto 3
translation 3 10
  return (int 0)
translation 9 2
  goto 2

> One region holds all that the entry reaches; another starts where nothing leads.
cover 1
> Every link gets a region, the heaviest first, and no region runs into another's start.
cover 1 region-budget=5
