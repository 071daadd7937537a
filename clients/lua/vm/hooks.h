/* What hooks.patch calls. lua.h includes this file as LUA_USER_H, before Lua's own types exist,
 * so the fast tests are macros. Their slow paths are in entry/ and roster.cpp. */
#pragma once

#include "clients/lua/library/overrides.h"
#include "clients/lua/memory/loan.h"
#include "clients/lua/memory/nursery.h"
#include "clients/sdk/tierup.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CallInfo;
struct GCObject;
struct LClosure;
struct Proto;
struct Table;
struct TString;
struct TValue;
struct UpVal;
struct global_State;
struct lua_State;
struct tierup_classes;
struct tierup_jit;
union StackValue;

/* They follow the sizes that a call reads, to share their cache line. */
#define TIERUP_PROTO_FIELDS                                                        \
  tierup_code entry;                      /* what native code calls */             \
  tierup_site* sites;                     /* null until warm */                    \
  void* function;                         /* a tierup::lua::Function, once warm */ \
  struct LClosure* closure;               /* one that lives, if that is known */   \
  struct Proto *next_listed, **listed_at; /* see roster.h */                       \
  int32_t warmup;                                                                  \
  uint32_t hits;              /* that it will have had when `warmup` runs out */   \
  unsigned char has_prologue; /* once warm: see Place::kPrologue */                \
  unsigned char refusals;     /* to make it warm */                                \
  unsigned char closures;     /* how many were made: 0, 1, or 2 for more */

#define TIERUP_GLOBAL_FIELDS                                                         \
  struct tierup_jit* jit; /* null until something is warm */                         \
  struct Proto* protos;   /* those that the JIT has yet to file, the newest first */ \
  struct tierup_classes* classes;                                                    \
  struct TString* to_string_name;                                                    \
  struct tierup_pool* pool;                                                          \
  ptrdiff_t loan;                    /* see loan.h */                                \
  uint32_t requests;                 /* to the allocator, while there is no pool */  \
  unsigned char is_memory_watched;   /* by the program */                            \
  unsigned char counts_instructions; /* native code does */

#define TIERUP_THREAD_FIELDS \
  uintptr_t stack_limit;     \
  volatile l_signalT blocking_hooks; /* those of `hookmask` that native code cannot run under */

/* With fewer instructions between two calls of a count hook, exits would cost more than code wins.
 */
#define TIERUP_SHORTEST_COUNT 256

/* The calls and iterations before a function first asks to be warm. */
#define TIERUP_WARMUP 100

/* How os.execute and io.popen start a program. */
#define l_system(command) (tierup_before_spawn(), system(command))
#define l_popen(L, command, mode) (tierup_before_spawn(), fflush(NULL), popen(command, mode))
#define l_pclose(L, file) pclose(file)

/* Bits that Lua leaves free. In Table.flags: some of its fields are assumed constant. */
#define TIERUP_WATCHED (1 << 6)
/* In GCObject.marked: the JIT must hear when the object is freed. */
#define TIERUP_KNOWN (1 << 7)
/* In the callstatus of a Lua frame; only C frames use these bits in Lua. */
#define TIERUP_EXITED (1 << 10)    /* native code just left it here, so do not enter again */
#define TIERUP_RECORDING (1 << 11) /* its instructions are being profiled */
#define TIERUP_PROTECTED (1 << 11) /* only in an inlined frame's word: `pcall` has called it */
#define TIERUP_HANDLER (1 << 12)   /* an inlined metamethod or iterator: a C call in Lua */

/* What native code returns, and what tierup_enter makes of a site. */
enum {
  TIERUP_RETURNED = 0, /* the frame has returned */
  TIERUP_RESUME = 1,   /* interpret L->ci from its saved pc */
  TIERUP_STAY = 2,     /* no code ran */
  TIERUP_YIELDED = 3,  /* the frame has called coroutine.yield, which has only to unwind */
  TIERUP_RESULTS = 4   /* plus a count: so many results start at its `func`; the caller pops it */
};

int tierup_enter(struct lua_State* L, struct CallInfo* ci, const uint32_t* pc);
/* True if it stopped at a TIERUP_YIELDED. */
int tierup_run(struct lua_State* L, struct CallInfo* ci);
/* False, having done nothing, unless the Lua function in the slot has code that can run. */
int tierup_call(struct lua_State* L, union StackValue* function, int wanted);
int64_t tierup_interpret(void* thread, void* frame, void* slots);
int tierup_record_instruction(struct lua_State* L, struct CallInfo* ci, const uint32_t* pc);
void tierup_chunk_loaded(struct lua_State* L, struct LClosure* closure);
void tierup_metatable_used(struct lua_State* L, struct Table* metatable);
void tierup_close_state(struct lua_State* L);
void tierup_thread_freed(struct lua_State* L, struct lua_State* thread);
void tierup_object_freed(struct lua_State* L, struct GCObject* object);
void tierup_marking_done(struct global_State* g);
void tierup_undo_presizing(struct lua_State* L, struct Table* table);
void tierup_table_weakened(struct global_State* g, struct Table* table);
void tierup_slot_stored(struct lua_State* L, struct Table* table, const struct TValue* slot,
                        const struct TValue* value);
void tierup_nodes_moved(struct lua_State* L, struct Table* table);
int tierup_key_would_invalidate(struct lua_State* L, struct Table* table, const struct TValue* key);
int tierup_key_added(struct lua_State* L, struct Table* table, struct TString* key);
void tierup_metatable_changed(struct lua_State* L, const struct TValue* object, struct Table* mt);
void tierup_upvalue_stored(struct lua_State* L, struct UpVal* upvalue);
void tierup_upvalue_joined(struct lua_State* L, struct LClosure* closure);
void tierup_local_edited(struct lua_State* L, const struct TValue* slot);

#ifdef __cplusplus
}
#endif

/* NOLINTBEGIN(readability-identifier-naming): Lua's names */
#define luai_userstateopen(L)                                                                     \
  (luaC_fix(L, obj2gco(G(L)->to_string_name = luaS_new(L, "__tostring"))), tierup_on_set_hook(L), \
   tierup_init())
#define luai_userstatethread(L, L1) tierup_on_set_hook(L1)
#define luai_userstateclose(L) tierup_close_state(L)
#define luai_userstatefree(L, L1) tierup_thread_freed(L, L1)
/* NOLINTEND(readability-identifier-naming) */

#define tierup_if(condition, action) (__builtin_expect((condition) != 0, 0) ? (action) : (void)0)

#define tierup_on_new_state(g)                               \
  ((g)->jit = NULL, (g)->protos = NULL, (g)->classes = NULL, \
   (g)->pool = (struct tierup_pool*)&tierup_no_pool,         \
   (g)->loan = (g)->requests = (g)->is_memory_watched = (g)->counts_instructions = 0)
#define tierup_on_set_hook(L)                                                                     \
  ((L)->blocking_hooks =                                                                          \
       (L)->hookmask &                                                                            \
       ~(G(L)->counts_instructions && (L)->basehookcount >= TIERUP_SHORTEST_COUNT ? LUA_MASKCOUNT \
                                                                                  : 0))
#define tierup_yields(L, ci) (ci_func(ci)->p->sites ? tierup_run(L, ci) : (luaV_execute(L, ci), 0))
#define tierup_execute(L, ci) tierup_if(tierup_yields(L, ci), luaD_throw(L, LUA_YIELD))
#define tierup_calls_natively(L, func, wanted) \
  (ttisLclosure(s2v(func)) && clLvalue(s2v(func))->p->sites && tierup_call(L, func, wanted))
#define tierup_on_marked(g) \
  (tierup_pool_at_high_tide(g), tierup_if((g)->jit, tierup_marking_done(g)))
#define tierup_know(g, o) (tierup_keep(g, o), (void)((o)->marked |= TIERUP_KNOWN))
#define tierup_before_moving_nodes(L, t) \
  tierup_if((t)->flags& TIERUP_WATCHED, tierup_nodes_moved(L, t))
#define tierup_before_new_key(L, t, key) \
  (tierup_before_moving_nodes(L, t),     \
   tierup_if(!ttisshrstring(key) && (t)->node->u.presized, tierup_undo_presizing(L, t)))
#define tierup_on_new_proto(p)                                                                  \
  ((p)->entry = tierup_interpret, (p)->sites = NULL, (p)->function = NULL, (p)->closure = NULL, \
   (p)->listed_at = NULL, (p)->hits = (p)->warmup = tierup_warmup(TIERUP_WARMUP),               \
   (p)->refusals = (p)->closures = 0)
#define tierup_on_closure(L, cl)               \
  ((cl)->p->closures += (cl)->p->closures < 2, \
   tierup_if(!(cl)->p->closure, (tierup_know(G(L), cl), (void)((cl)->p->closure = (cl)))))
#define tierup_on_free(L, o) tierup_if((o)->marked& TIERUP_KNOWN, tierup_object_freed(L, o))
/* A name that code uses stays in its node, so that a field that is nil for a while keeps the shape.
 */
#define tierup_clear_key(g, t, n)                                       \
  (!keyisshrstr(n)                       ? clearkey(n)                  \
   : keystrval(n)->marked & TIERUP_KNOWN ? (void)iscleared(g, gckey(n)) \
                                         : (tierup_toggle_key(t, n), clearkey(n)))
#define tierup_on_weak_table(g, t) \
  tierup_if((t)->flags& TIERUP_WATCHED, tierup_table_weakened(g, t))
#define tierup_on_store(L, t, slot, v) \
  tierup_if((t)->flags& TIERUP_WATCHED, tierup_slot_stored(L, t, slot, v))
#define tierup_on_new_key(L, t, n)                                                        \
  ((n)->u.watched = __builtin_expect((t)->flags & TIERUP_WATCHED, 0) && keyisshrstr(n) && \
                    tierup_key_added(L, t, keystrval(n)))
#define tierup_on_set_metatable(L, o, mt)                                           \
  (tierup_if((mt) && !((mt)->marked & TIERUP_KNOWN), tierup_metatable_used(L, mt)), \
   tierup_if(ttistable(o) ? hvalue(o)->flags & TIERUP_WATCHED : ttisstring(o),      \
             tierup_metatable_changed(L, o, mt)))
#define tierup_on_set_upvalue(L, uv) tierup_if((uv)->watched, tierup_upvalue_stored(L, uv))
#define tierup_on_instruction(L, ci, pc) \
  (((ci)->callstatus & TIERUP_RECORDING) && tierup_record_instruction(L, ci, pc))
#define tierup_on_return(L, ci) tierup_if((ci)->callstatus& TIERUP_HANDLER, luaV_finishOp(L))

/* The rest expand inside luaV_execute, and use its variables and labels. */
#define tierup_is_due(p) \
  __builtin_expect((p)->sites ? --(p)->sites[pc - (p)->code].countdown < 0 : --(p)->warmup < 0, 0)

/* All that luaG_traceexec does for a count hook that is not due. */
#define tierup_counts_down()                                                              \
  ((L->hookmask & (LUA_MASKLINE | LUA_MASKCOUNT)) == LUA_MASKCOUNT && L->hookcount > 1 && \
   !(ci->callstatus & TIERUP_RECORDING) && (--L->hookcount, ci->u.l.savedpc = pc + 1, 1))

#define tierup_at_loop() \
  if (tierup_is_due(cl->p)) goto tierup_site_due

#define tierup_at_frame()                                                         \
  if (tierup_is_due(cl->p) ||                                                     \
      __builtin_expect(ci->callstatus & (TIERUP_EXITED | TIERUP_RECORDING), 0)) { \
    int tierup_status;                                                            \
  tierup_site_due:                                                                \
    tierup_status = tierup_enter(L, ci, pc);                                      \
    if (tierup_status == TIERUP_RETURNED) {                                       \
      trap = L->hookmask;                                                         \
      goto ret;                                                                   \
    }                                                                             \
    if (tierup_status == TIERUP_RESUME) {                                         \
      ci = L->ci;                                                                 \
      goto startfunc;                                                             \
    }                                                                             \
    /* Hooks start after that instruction. */                                     \
    trap |= ci->u.l.trap && GET_OPCODE(*pc) != OP_VARARGPREP;                     \
  }
