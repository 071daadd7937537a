#include "clients/lua/jit.h"

#include <algorithm>
#include <new>

#include "clients/lua/admission.h"
#include "clients/lua/profile/journal.h"
#include "clients/lua/profile/recipes.h"
#include "clients/lua/runtime/allocation.h"
#include "clients/lua/runtime/description.h"
#include "clients/lua/runtime/frames.h"
#include "clients/lua/runtime/tables.h"
#include "clients/lua/translate/translator.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::lua {
namespace {

/// Hits of a site, when the ledger is full.
constexpr int32_t kWaitForMemory = 100'000;

constexpr tierup_callbacks kCallbacks{
    .translate =
        [](void* function) {
          static_cast<Function*>(function)->wasTranslated = true;
          return translate(*static_cast<Function*>(function));
        },
    .slots = [](void*, void* ci) -> void* { return static_cast<CallInfo*>(ci)->func.p; },
    .resume =
        [](void* L, void* ci, const tierup_exit* exit) {
          Jit::of(G(static_cast<lua_State*>(L)))->thread = static_cast<lua_State*>(L);
          return resumeAfterExit(static_cast<lua_State*>(L), static_cast<CallInfo*>(ci), *exit);
        },
    .distrust = sdk::distrust<Function, Place>,
    .interrupt = [](void* jit) { static_cast<Jit*>(jit)->interruptNativeFrames(); },
    .list_running = [](void* jit) { static_cast<Jit*>(jit)->listRunningFunctions(); },
    .warm_start = &kWarmStart,
};

/// Null if the JIT is off, or memory is short.
Function* warmUp(lua_State* L, Proto* proto) {
  proto->warmup = INT32_MAX;
  if (!tierup_init()) {
    return nullptr;
  }
  sdk::runGuarded([&] {
    if (admit(L, proto)) {
      if (G(L)->jit == nullptr) {
        G(L)->jit = new Jit(L);
      }
      Jit::of(G(L))->functionOf(proto);
    }
  });
  return Function::of(proto);
}

/// Whether to run the site's code now.
bool visitSite(lua_State* L, CallInfo* ci, Function& function, int pc) {
  tierup_site& site = function.handle->sites[pc];
  if (pc < function.entryPc()) {
    site.countdown = INT32_MAX;
    return false;
  }
  site.countdown = 0;
  L->stack_limit = tierup_stack_limit();
  if (L->hookmask != 0 || !hasNativeStack(L)) {
    return false;
  }
  if (site.code == nullptr && !mayGrow(L)) {
    site.countdown = kWaitForMemory;
    return false;
  }
  const bool isContinuation = pc != function.entryPc() && !function.flow.isLoopHeader(pc);
  const uint32_t offset = site.code != nullptr ? 0 : function.entryAt(pc).offset();
  function.jit.thread = L;
  const tierup_action action = tierup_site_reached(function.handle, pc, offset, isContinuation);
  if (action == TIERUP_RECORD) {
    ci->callstatus |= TIERUP_RECORDING;
  }
  return action == TIERUP_RUN;
}

template <typename Visit>
void forEachWarmFrame(const lua_State* thread, const Visit& visit) {
  for (const CallInfo* ci = thread->ci; ci != nullptr; ci = ci->previous) {
    if (const Function* function = isLua(ci) ? Function::of(ci_func(ci)->p) : nullptr) {
      visit(*function);
    }
  }
}

}  // namespace

Jit::Jit(lua_State* L)
    : g_(G(L)),
      vm_(tierup_vm_new(&kDescription, &kCallbacks, this), tierup_vm_free),
      heap_(*this),
      absentSlot_(tierup_symbol_new(vm(), reinterpret_cast<uintptr_t>(lua::absentSlot()))) {
  addHelpers(vm());
  const bool hasNames = tryWithoutCollecting(L, [&] {
    for (int type = 0; type < LUA_NUMTYPES; ++type) {
      typeNames[type] = luaS_new(L, ttypename(type));
    }
    metatableName_ = luaS_new(L, "__metatable");
    pairsName_ = luaS_new(L, "__pairs");
  });
  if (!hasNames) {
    throw std::bad_alloc();
  }
  credit_.noteHeap(gettotalbytes(g_));
  tierup_set_journal_hooks(vm(), &kJournalHooks);
}

Function* Jit::functionOf(Proto* proto) {
  if (proto->function == nullptr && ledger::hasRoomFor(Function::bytesToWarm(proto))) {
    heap_.symbolOf(obj2gco(proto));
    functions_.try_emplace(proto, *this, proto);
  }
  return Function::of(proto);
}

void Jit::makeCold(Function& function) {
  const Proto* proto = function.proto;
  function.release();
  followers_.erase(&function);
  functions_.erase(proto);
}

void Jit::forgetObject(GCObject* object) {
  if (Function* function = object->tt == LUA_VPROTO ? Function::of(gco2p(object)) : nullptr) {
    makeCold(*function);
  }
  heap_.forget(object);
}

// Native calls leave no mark of use, so the oldest go first.
void Jit::evictUntil(lua_State* L, const std::function<bool()>& isEnough) {
  trackThread(L);
  std::unordered_set<const Function*> running;
  for (const lua_State* each : threads_) {
    forEachWarmFrame(each, [&](const Function& function) { running.insert(&function); });
  }
  std::vector<Function*> idle;
  for (auto& [proto, function] : functions_) {
    if (!running.contains(&function)) {
      idle.push_back(&function);
    }
  }
  std::ranges::sort(idle, {}, [](const Function* function) {
    return std::pair(function->wasTranslated, function->handle->id);
  });
  for (auto next = idle.begin(); next != idle.end() && !isEnough(); ++next) {
    startAdmissionOver((*next)->proto);
    makeCold(**next);
  }
}

void Jit::followTable(Function& function, int pc, const Table* table) {
  followers_.insert(&function);
  function.laterFields[pc].follow(table);
}

void Jit::finishMarking() {
  credit_.noteHeap(gettotalbytes(g_));
  const auto keep = [](TString* name) {
    if (iswhite(name)) {
      name->marked = (name->marked & ~WHITEBITS) | bitmask(BLACKBIT);
    }
  };
  std::ranges::for_each(typeNames, keep);
  keep(metatableName_);
  keep(pairsName_);
  audit_.dropDeadTables();
  for (TString*& character : characters) {
    character = character != nullptr && iswhite(character) ? nullptr : character;
  }
  std::erase_if(followers_, [](Function* function) {
    bool isFollowing = false;
    for (auto& [pc, fields] : function->laterFields) {
      fields.dropIfDead();
      isFollowing = isFollowing || fields.isFollowing();
    }
    return !isFollowing;
  });
}

void Jit::addThread(lua_State* L) {
  std::erase_if(threads_, [&](const lua_State* thread) {
    return thread == L || thread->status != LUA_OK || thread->ci == &thread->base_ci;
  });
  threads_.push_back(L);
}

void Jit::interruptNativeFrames() const {
  for (lua_State* thread : threads_) {
    setTraps(thread);
  }
}

void Jit::listRunningFunctions() const {
  for (const lua_State* thread : threads_) {
    forEachWarmFrame(thread,
                     [](const Function& function) { tierup_function_running(function.handle); });
  }
}

void setTraps(lua_State* L) {
  for (CallInfo* ci = L->ci; ci != nullptr; ci = ci->previous) {
    if (isLua(ci)) {
      ci->u.l.trap = 1;
    }
  }
}

}  // namespace tierup::lua

using namespace tierup::lua;

int tierup_enter(lua_State* L, CallInfo* ci, const Instruction* pc) {
  Proto* proto = ci_func(ci)->p;
  Function* function = proto->function != nullptr ? Function::of(proto) : warmUp(L, proto);
  if (function == nullptr) {
    return TIERUP_STAY;
  }
  const int index = static_cast<int>(pc - proto->code);
  const bool hasExited = (ci->callstatus & TIERUP_EXITED) != 0;
  ci->callstatus &= ~TIERUP_EXITED;
  if (!hasExited && proto->sites[index].countdown < 0 && visitSite(L, ci, *function, index)) {
    function->jit.trackThread(L);
    ci->callstatus &= ~TIERUP_RECORDING;
    ci->u.l.trap = 0;
    return static_cast<int>(proto->sites[index].code(L, ci, ci->func.p));
  }
  if ((ci->callstatus & TIERUP_RECORDING) != 0) {
    ci->u.l.trap = 1;
  }
  return TIERUP_STAY;
}

// A frame that C has called, or that a coroutine goes on with, skips the interpreter if it can.
void tierup_run(lua_State* L, CallInfo* ci) {
  L->stack_limit = tierup_stack_limit();
  for (;;) {
    const Proto* proto = ci_func(ci)->p;
    const tierup_code code =
        proto->sites != nullptr ? proto->sites[ci->u.l.savedpc - proto->code].code : nullptr;
    if (code == nullptr || L->hookmask != 0 || !hasNativeStack(L)) {
      break;
    }
    Jit::of(G(L))->trackThread(L);
    ci->callstatus &= ~TIERUP_RECORDING;
    ci->u.l.trap = 0;
    if (code(L, ci, ci->func.p) != TIERUP_RETURNED) {
      break;
    }
    if ((ci->callstatus & CIST_FRESH) != 0) {
      return;
    }
    tierup_on_return(L, ci);
    ci = L->ci;
  }
  luaV_execute(L, L->ci);
}

void tierup_marking_done(global_State* g) { Jit::of(g)->finishMarking(); }

void tierup_close_state(lua_State* L) { delete Jit::of(G(L)); }

void tierup_thread_freed(lua_State* L, lua_State* thread) {
  if (Jit* jit = Jit::of(G(L))) {
    jit->forgetThread(thread);
  }
}

void tierup_object_freed(lua_State* L, GCObject* object) {
  const global_State* g = G(L);
  // A state that is closing frees its objects after the last finalizer, and then the whole JIT.
  const bool hasRunItsLast = g->gcstp == GCSTPCLS && g->gcemergency == 0;
  if (!hasRunItsLast) {
    Jit::of(g)->forgetObject(object);
  }
}
