# A callee with a translation for each argument type, and a generic one.
function 10 negate 2
translation 0 600 guard 1 int
  goto 1
translation 0 400 guard 1 float
  poll; goto 1
translation 0 0
  call_vm observe 1 2 (context) (int 0); goto 1
translation 1 1000
  inline_return (get 1); call bump_counter (context) (int 1); return (int 0)

function 1 typed 4
translation 0 50
  set 3 (box float (float 1))
  inline_call 10 2 2 1 1 0 0 0; call_vm observe 2 4 (context) (int 0); label 0; goto 1
translation 1 50
  inline_call 10 2 2 1 1 0 0 0; call_vm observe 2 4 (context) (int 0); label 0; return (int 0)

> The first call's argument is known, and the second's is not. Counts are scaled to the site.
select 1 0
> Each limit, in turn.
select 1 0 inline-calls=0
select 1 0 inline-max-size=8
select 1 0 inline-max-size=5
select 1 0 inline-max-sites=1
select 1 0 inline-budget=8 inline-tiny-size=0
> Tiny callees have some budget of their own.
select 1 0 inline-budget=0 inline-tiny-budget=8

function 11 only_int 1
translation 0 10 guard 0 int
  inline_return; return (int 0)
function 12 only_loop 1
translation 4 10
  goto 4
function 13 throws 1
translation 0 10
  exit boundary
function 14 two_results 1
translation 0 10
  inline_return (get 0) (get 0); return (int 0)

function 2 refused 2
translation 0 10
  set 1 (singleton nil)
  inline_call 99 1 1 1 0 0 0 0
  inline_call 11 1 1 1 0 0 0 0
  inline_call 12 1 1 1 0 0 0 0
  inline_call 13 1 1 1 0 0 0 0
  inline_call 14 1 1 1 1 0 0 0
  inline_call 14 1 1 1 0 0 0 0
  label 0; push (get 0)
  inline_call 14 1 1 1 0 0 1 1
  label 1; return (int 0)

> Callees that cannot serve. Extra results are fine where the site drops them.
select 2 0

function 20 small 1
translation 0 1000
  inline_return; return (int 0)
function 21 larger 1
translation 0 1000
  poll; poll; poll; poll; inline_return; return (int 0)

function 3 polymorphic 2
translation 0 1000 calls 1 calls 700 calls 299
  jump_if 1 0 (call is_truthy (get 0)); inline_call 21 1 1 0 0 0 0 0; jump 3
  label 1; jump_if 2 0 (call is_truthy (get 1)); inline_call 21 1 1 0 0 0 0 0; jump 3
  label 2; inline_call 20 1 1 0 0 0 0 0
  label 3; call_vm observe 1 2 (context) (int 0)
  label 0; return (int 0)

> Each target of a polymorphic site has its own count. A tiny one is inlined however rare.
select 3 0
> A larger one is not.
select 3 0 inline-tiny-size=2
> The best payoff goes first, which is not the hottest.
select 3 0 inline-targets=1

function 4 recursive 2
translation 0 100
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 50
  inline_call 4 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; goto 2
translation 2 100
  inline_return; return (int 0)

> Recursion and depth are bounded.
select 4 0
select 4 0 inline-recursion=0
select 4 0 inline-depth=1

function 30 busy 2
translation 0 10
  goto 1
translation 1 100 arc 1 90
  inline_call 20 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0
  jump_if 1 0 (call is_truthy (get 0)); goto 1; label 1; goto 2
translation 2 10
  inline_return; return (int 0)
function 5 calls_busy 2
translation 0 10
  inline_call 30 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; return (int 0)

> A callee with a loop of calls is inlined if those are too.
select 5 0
> If they stay real, each pays for the inlined frame, so the callee is taken out again.
select 5 0 inline-depth=1

function 31 tail 1
translation 0 10
  set 0 (box int (int 1)); inline_tail 11 4; tail_native (int 0) (int 0)
function 6 calls_tail 2
translation 0 10
  inline_call 31 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; return (int 0)

> A tail call is a child instance, in the region's own frame or in an inlined one.
select 31 0
select 6 0
> If it stayed real it would be an exit on every call.
select 6 0 inline-depth=1

function 32 two_paths 1
translation 0 10
  jump_if 0 0 (is_inlined); poll; poll; poll; poll; return (int 0)
  label 0; jump_if 1 -1 (call is_truthy (get 0)); inline_return; exit boundary
  label 1; call_vm observe 0 1 (context) (int 0); inline_leave; exit boundary
function 7 calls_two_paths 2
translation 0 10
  inline_call 32 1 1 0 0 0 0 1; label 1; label 0; return (int 0)

> The path that an inlined frame never takes has no size, and a rare call_vm costs little.
select 7 0

function 33 by_hidden_count 1
translation 0 10
  jump_if 0 0 (eq (hidden_count) (int 2)); goto 1; label 0; goto 2
translation 1 5
  inline_return; return (int 0)
translation 2 5
  inline_return (get_hidden 1); return (int 0)
function 34 hides 2
translation 0 10
  hide (get 0) (get 0); inline_call 33 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; goto 1
translation 1 10
  inline_call 33 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; return (int 0)

> A callee is planned for its number of hidden values.
select 34 0

function 35 takes_stack 0
point 0 stack 1
translation 0 6 guard 0 int
  inline_return (pop); return (int 0)
translation 0 4 guard 0 nil
  inline_return (pop); return (int 1)
function 36 passes_stack 1
translation 0 10
  push (get 0); push (box int (int 1))
  inline_call 35 2 2 1 0 0 0 0; call_vm observe 2 3 (context) (int 0)
  label 0; pop; pop; return (int 0)

> Arguments may lie on the operand stack, above other operands. Their types choose translations.
select 36 0
