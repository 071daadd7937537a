function 1 declared 2
translation 0 100 guard 0 int changed 0 float refined 1 object
  goto 1
translation 1 100 guard 0 int
  return (int 0)
translation 1 100 guard 0 float guard 1 text
  return (int 1)
translation 1 100 guard 0 float guard 1 object
  return (int 2)

> A changed slot has its new type, and a refined one a narrower type.
select 1 0
> Unless pruning is off.
select 1 0 prune-arcs=0

function 2 contradiction 1
translation 0 10
  set 0 (singleton nil); goto 1
translation 1 10 guard 0 int
  return (int 0)

> No member can pass, so the arc needs a new profile.
select 2 0

function 3 unstable 1
translation 0 1
  set 0 (box int (int 0)); goto 1
translation 1 1 guard 0 int
  set 0 (box float (float 0.5)); goto 1
translation 1 99 guard 0 float
  goto 2
translation 1 7 guard 0 text
  goto 2
translation 2 106
  goto 1

> Types flow around a loop: the float member is reached by the back edge, the text one never.
select 3 0

function 4 clobbered 3
point 1 dead 2
translation 0 10 guard 0 int guard 1 int guard 2 int
  call_vm observe 1 2 (context) (int 0); goto 1
translation 1 4 guard 0 float
  return (int 0)
translation 1 3 guard 1 float
  return (int 1)
translation 1 2 guard 2 float
  return (int 2)

> A call forgets the locals that it overwrites, and a point those that are not live.
select 4 0

function 5 tested 2
translation 0 10
  x = get 0; jump_if 0 0 (not (is_type nil x)); goto 1; label 0; set 1 (guard_type int x); goto 2
translation 1 5 guard 0 int
  return (int 0)
translation 1 4 guard 0 nil
  return (int 1)
translation 2 5 guard 0 float
  return (int 2)
translation 2 4 guard 0 int guard 1 int
  return (int 3)

> Tests and guards in a body narrow the local that was read.
select 5 0

function 6 overwritten 2
translation 0 10
  x = get 0; set 0 (get 1); guard_type int x; goto 1
translation 1 10 guard 0 float
  return (int 0)

> Not once the local has another value.
select 6 0

function 7 stack 1
point 1 stack 2
translation 0 10
  push (box int (int 1)); push (singleton nil); goto 1
translation 1 10 guard 1 nil
  pop; pop; return (int 0)
translation 1 5 guard 1 int guard 2 nil
  set 0 (pop); pop; goto 2
translation 2 5 guard 0 int
  return (int 1)
translation 2 4 guard 0 nil
  return (int 2)

> The operand stack has types too.
select 7 0

function 8 exhausted 1
translation 0 10 guard 0 int|float
  goto 1
translation 1 6 guard 0 int
  return (int 0)
translation 1 4 guard 0 float
  return (int 1)
translation 1 0
  return (int 2)

> A generic member is not needed when the others leave it no type.
select 8 0
