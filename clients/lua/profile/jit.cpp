#include "clients/lua/profile/jit.h"

#include <algorithm>
#include <new>
#include <utility>

#include "clients/lua/memory/allocation.h"
#include "clients/lua/profile/admission.h"
#include "clients/lua/profile/observation.h"
#include "clients/lua/runtime/description.h"
#include "clients/lua/runtime/tables.h"

namespace tierup::lua {
namespace {

template <typename Visit>
void forEachWarmFrame(const lua_State* thread, const Visit& visit) {
  for (const CallInfo* ci = thread->ci; ci != nullptr; ci = ci->previous) {
    if (const Function* function = isLua(ci) ? Function::of(ci_func(ci)->p) : nullptr) {
      visit(*function);
    }
  }
}

}  // namespace

Jit::Jit(lua_State* L, const tierup_callbacks& callbacks, const tierup_journal_hooks& journalHooks)
    : g_(G(L)),
      vm_(tierup_vm_new(&kDescription, &callbacks, this), tierup_vm_free),
      heap_(*this),
      absentSlot_(tierup_symbol_new(vm(), reinterpret_cast<uintptr_t>(lua::absentSlot()))) {
  addHelpers(vm());
  tierup_trust_link(vm());
  presizingAudit = &audit_;
  patternCache = &patterns_;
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
  credit_.updatePeak(gettotalbytes(g_));
  tierup_group_notes(vm(), [](void* function) -> uint64_t {
    return publicFileOf(static_cast<Function*>(function)->proto);
  });
  tierup_set_journal_hooks(vm(), &journalHooks);
}

Function* Jit::functionOf(Proto* proto) {
  if (proto->function == nullptr && ledger::hasRoomFor(Function::bytesToWarm(proto))) {
    heap_.symbolOf(obj2gco(proto));
    functions_.try_emplace(proto, *this, proto);
  }
  return Function::of(proto);
}

Function* Jit::calleeOf(Proto* proto) {
  constexpr int kLongest = 200;
  if (proto->function != nullptr || proto->sizecode > kLongest || !hasRoomForCallee(proto)) {
    return Function::of(proto);
  }
  const int32_t warmup = proto->warmup;
  Function* function = functionOf(proto);
  // It has yet to earn code of its own.
  for (int pc = 0; function != nullptr && pc < proto->sizecode; ++pc) {
    proto->sites[pc].countdown = std::min(warmup, tierup_warmup(TIERUP_WARMUP));
  }
  return function;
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

void Jit::startCountingInstructions() {
  if (std::exchange(g_->counts_instructions, 1) == 0) {
    tierup_symbol_kill_because(vm(), uncountedSymbol_, "a count hook was set", nullptr);
  }
}

bool Jit::stopInliningLastProtectedCall() {
  const auto found = functions_.find(lastExitUnder.proto);
  if (found == functions_.end() || lastExitUnder.pc >= found->first->sizecode) {
    return false;
  }
  tierup_function* caller = found->second.handle;
  uint32_t& flags = caller->profile[lastExitUnder.pc].flags;
  const bool isNews = (flags & kSeenNeedOfProtection) == 0;
  tierup_observe_bits(caller, &flags, kSeenNeedOfProtection);
  return isNews;
}

void Jit::followTable(Function& function, int pc, const Table* table) {
  followers_.insert(&function);
  function.laterFields[pc].follow(table);
}

void Jit::holdKeys(const TableTemplate& model) {
  for (TString* key : model.laterKeys()) {
    ++laterKeys_[key];
  }
}

void Jit::releaseKeys(const TableTemplate& model) {
  for (TString* key : model.laterKeys()) {
    if (const auto held = laterKeys_.find(key); held != laterKeys_.end() && --held->second == 0) {
      laterKeys_.erase(held);
    }
  }
}

void Jit::finishMarking() {
  credit_.updatePeak(gettotalbytes(g_));
  const auto keep = [](TString* name) { keepAlive(obj2gco(name)); };
  std::ranges::for_each(typeNames, keep);
  for (const auto& [key, templates] : laterKeys_) {
    keep(key);
  }
  keep(metatableName_);
  keep(pairsName_);
  spares_.mark(g_);
  patterns_.forgetStrings();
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
  // A finalizer runs on whichever thread allocates, even a suspended one.
  const bool isFinalizing = (g_->gcstp & GCSTPGC) != 0;
  std::erase_if(threads_, [&](const lua_State* thread) {
    return thread == L || (thread->status != LUA_OK && !isFinalizing) ||
           thread->ci == &thread->base_ci;
  });
  threads_.push_back(L);
}

void Jit::interruptNativeFrames(Trap why) const {
  for (lua_State* thread : threads_) {
    setTraps(thread, why);
  }
}

void Jit::listRunningFunctions() const {
  for (const lua_State* thread : threads_) {
    forEachWarmFrame(thread,
                     [](const Function& function) { tierup_function_running(function.handle); });
  }
}

void setTraps(lua_State* L, Trap why) {
  for (CallInfo* ci = L->ci; ci != nullptr; ci = ci->previous) {
    if (isLua(ci)) {
      ci->u.l.trap = static_cast<int>(why);
    }
  }
}

}  // namespace tierup::lua
