// The JIT of one Lua state.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "clients/lua/library/pattern_cache.h"
#include "clients/lua/memory/ledger.h"
#include "clients/lua/profile/directory.h"
#include "clients/lua/profile/function.h"
#include "clients/lua/profile/heap_watch.h"
#include "clients/lua/profile/spare_prototypes.h"
#include "clients/lua/runtime/presizing_audit.h"
#include "clients/lua/runtime/workspace.h"
#include "clients/lua/vm/lua_core.h"
#include "clients/sdk/tierup.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {

/// What a frame's `trap` is set to, so that a recording can say why it exited. Lua itself sets 1.
enum class Trap : uint8_t { CodeDropped = 2, VariableEdited };

class Jit : public tierup_jit {
 public:
  /// What one takes with no function, and its first pages of code.
  static constexpr size_t kBytesToStart = size_t{64} << 10U;

  Jit(lua_State* L, const tierup_callbacks& callbacks, const tierup_journal_hooks& journalHooks);

  /// Null until something in the state is warm.
  static Jit* of(const global_State* g) { return static_cast<Jit*>(g->jit); }

  [[nodiscard]] tierup_vm* vm() const { return vm_.get(); }
  [[nodiscard]] lua_State* mainThread() const { return g_->mainthread; }
  /// The symbol for the slot that stands for an absent key.
  [[nodiscard]] uint32_t absentSlot() const { return absentSlot_; }
  [[nodiscard]] TString* metatableName() const { return metatableName_; }
  [[nodiscard]] TString* pairsName() const { return pairsName_; }
  HeapWatch& heap() { return heap_; }
  Directory& directory() { return directory_; }
  PresizingAudit& audit() { return audit_; }
  SparePrototypes& spares() { return spares_; }
  /// Makes the prototype warm if it is not. Null if the ledger has no room for that.
  Function* functionOf(Proto* proto);
  /// The same for one that a recorded frame calls, if it is short enough to be inlined.
  Function* calleeOf(Proto* proto);
  void forgetObject(GCObject* object);
  /// Makes functions cold again, but none that `L` or native code is running.
  void evictUntil(lua_State* L, const std::function<bool()>& isEnough);
  /// For a table that the OP_NEWTABLE at `pc` has just made.
  void followTable(Function& function, int pc, const Table* table);
  /// Keeps a template's later keys alive: the collector reads a key even if it has no value.
  void holdKeys(const TableTemplate& model);
  void releaseKeys(const TableTemplate& model);
  /// Before the collector frees any object: keeps its names, and drops what else is about to go.
  void finishMarking();

  /// Before a thread enters native code.
  void trackThread(lua_State* L) {
    if (threads_.empty() || threads_.back() != L) {
      addThread(L);
    }
  }
  void forgetThread(lua_State* L) {
    std::erase(threads_, L);
    thread = thread == L ? nullptr : thread;
  }
  /// Makes every native frame exit when control comes back to it.
  void interruptNativeFrames(Trap why) const;
  void listRunningFunctions() const;

  /// Whether code counts its instructions, and so can run under a count hook.
  [[nodiscard]] bool countsInstructions() const { return g_->counts_instructions != 0; }
  /// It dies when that starts.
  [[nodiscard]] uint32_t uncountedSymbol() const { return uncountedSymbol_; }
  void startCountingInstructions();

  struct ProtectedCall {
    const Proto* proto = nullptr;
    int pc = 0;
  };
  /// For an exit that keeps coming. False if it was under no inlined `pcall`.
  bool stopInliningLastProtectedCall();

  /// The one whose site or exit the SDK is dealing with.
  lua_State* thread = nullptr;
  /// The prototype may have been freed.
  ProtectedCall lastExitUnder;

 private:
  void addThread(lua_State* L);
  void makeCold(Function& function);

  global_State* g_;
  std::unique_ptr<tierup_vm, void (*)(tierup_vm*)> vm_;
  HeapWatch heap_;
  Directory directory_{g_};
  std::unordered_map<const Proto*, Function> functions_;
  SparePrototypes spares_;
  PatternCache patterns_;
  PresizingAudit audit_{vm()};
  ledger::Credit credit_;
  TString* metatableName_ = nullptr;
  TString* pairsName_ = nullptr;
  /// With the number of templates that have each.
  std::unordered_map<TString*, int> laterKeys_;
  /// Those that may be following a table.
  std::unordered_set<Function*> followers_;
  uint32_t absentSlot_;
  uint32_t uncountedSymbol_ = tierup_symbol_new(vm(), 0);
  /// Every thread that may have native frames. A yield or an error discards a thread's.
  std::vector<lua_State*> threads_;
};

/// Makes a thread's native frames exit when control comes back to them.
void setTraps(lua_State* L, Trap why);

}  // namespace tierup::lua
