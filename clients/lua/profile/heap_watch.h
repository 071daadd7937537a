// Gives objects their symbols, and watches the fields and upvalues that code takes as constants.
//
// Nothing here keeps an object alive: its symbol dies when the collector frees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class Jit;

/// A value that stays as it is while all these symbols live. The last one's value is its payload.
struct Assumed {
  TValue value;
  std::vector<uint32_t> symbols;
};

class HeapWatch {
 public:
  explicit HeapWatch(Jit& jit) : jit_(jit) {}

  static bool isKnown(const GCObject* object) { return (object->marked & TIERUP_KNOWN) != 0; }
  uint32_t symbolOf(GCObject* object);
  uint32_t symbolOf(lua_CFunction function);
  uint32_t hashSymbolOf(TString* string);
  /// Null if the symbol is dead.
  [[nodiscard]] GCObject* objectOf(uint32_t symbol) const;

  /// `table[key]` without metamethods, unless it changes.
  std::optional<Assumed> rawField(Table* table, TString* key);
  /// `table[key]`, through any __index tables.
  std::optional<Assumed> field(Table* table, TString* key);
  /// `t[key]` for a table `t` that has this metatable and lacks the key.
  std::optional<Assumed> inheritedField(Table* metatable, TString* key);
  /// `s[key]` for any string `s`.
  std::optional<Assumed> stringField(TString* key);
  /// A symbol for the address of a field's value, which lives until the table gets another key. 0
  /// if the field is absent, or the table has got one before.
  uint32_t slotOf(Table* table, TString* key);
  /// Starts to watch an upvalue of a function that `L` is running, if nothing would change it
  /// unnoticed.
  void watchUpvalue(lua_State* L, UpVal* upvalue);
  std::optional<Assumed> upvalue(UpVal* upvalue);
  bool hasChanged(UpVal* upvalue) { return know(obj2gco(upvalue)).content.hasChanged; }
  /// It has changed in an earlier process.
  void expectChange(UpVal* upvalue) {
    Assumption& content = know(obj2gco(upvalue)).content;
    content.hasChanged = content.symbol == 0;
  }
  /// Whether adding the key would invalidate code.
  bool wouldInvalidate(Table* table, const TValue* key);

  void forget(GCObject* object);
  void fieldChanged(Table* table, TString* key);
  /// Whether the key's new node is to be watched.
  bool keyAdded(Table* table, TString* key);
  void nodesMoved(Table* table);
  void metatableChanged(Table* table);
  void stringMetatableChanged();
  void tableWeakened(Table* table);
  void upvalueChanged(UpVal* upvalue);

 private:
  /// Something that is assumed until it first changes, and never again.
  struct Assumption {
    uint32_t symbol = 0;
    bool hasChanged = false;
  };
  struct FieldWatch {
    Assumption assumption;
    Assumption slot;
    bool isPresent = false;
  };
  struct TableWatch {
    std::unordered_map<TString*, FieldWatch> fields;
    Assumption metatable;
    uint32_t changes = 0;
    enum : uint8_t { kUnwatched, kAssumed, kMoving } nodes = kUnwatched;
  };
  struct Known {
    uint32_t symbol = 0;
    /// A string's hash, or an upvalue's value.
    Assumption content;
    std::unique_ptr<TableWatch> table;
  };

  Known& know(GCObject* object);
  TableWatch& watch(Table* table);
  /// 0 if it has changed.
  uint32_t assume(Assumption& assumption, uint64_t value);
  /// The cause and its subject are as for tierup_symbol_kill_because.
  void retract(Assumption& assumption, const char* cause, const char* subject = nullptr);
  void retractAll(TableWatch& table, const char* cause);
  bool isAssignedByItsFrame(lua_State* L, const UpVal* upvalue);

  Jit& jit_;
  std::unordered_map<GCObject*, Known> objects_;
  std::unordered_map<lua_CFunction, uint32_t> functions_;
  Assumption stringMetatable_;
};

}  // namespace tierup::lua
