#include "clients/lua/profile/recipes.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "clients/lua/jit.h"
#include "clients/lua/profile/observation.h"
#include "clients/sdk/translation.h"

namespace tierup::lua {
namespace {

/// A search gives up after this many objects, and looks this far into each table.
constexpr size_t kMostObjects = 3000;
constexpr int kMostNodes = 512;

/// One step of a way. A recipe is a Target's kind, its object's type, and steps.
struct Step {
  enum Kind : char {
    kRegister = 'r',
    kRegistry = 'g',
    kUpvalue = 'u',
    kContent = 'c',
    kPrototype = 'p',
    kNested = 'n',
    kMetatable = 'm',
    kElement = 'e',
    kField = 'f',
  };
  Kind kind;
  int index = 0;
  const TString* name = nullptr;

  [[nodiscard]] std::string text() const {
    std::string own = static_cast<char>(kind) +
                      (name != nullptr ? std::string(getstr(name)) : std::to_string(index));
    return own + '\0';
  }
};

GCObject* objectIn(const TValue* value) { return iscollectable(value) ? gcvalue(value) : nullptr; }

template <typename Visit>
void forEachPartOf(const Table* table, const Visit& visit) {
  constexpr int kFirstElements = 4;
  visit({Step::kMetatable}, reinterpret_cast<GCObject*>(table->metatable));
  for (int n = 0; n < std::min<int>(static_cast<int>(luaH_realasize(table)), kFirstElements); ++n) {
    visit({Step::kElement, n}, objectIn(&table->array[n]));
  }
  for (int n = 0; n < std::min(sizenode(table), kMostNodes); ++n) {
    const Node* node = gnode(table, n);
    if (iscollectable(gval(node)) && keyisshrstr(node)) {
      visit({Step::kField, 0, keystrval(node)}, gcvalue(gval(node)));
    }
  }
}

/// The start of every way, which is null, has the parts of the root's innermost frame.
template <typename Visit>
void forEachPart(const Function& root, GCObject* object, const Visit& visit) {
  if (object == nullptr) {
    const lua_State* L = root.jit.thread;
    const CallInfo* ci = L->ci;
    while (ci != nullptr && !(isLua(ci) && ci_func(ci)->p == root.proto)) {
      ci = ci->previous;
    }
    for (int n = 0; ci != nullptr && ci->func.p + n < ci->top.p; ++n) {
      if (n <= root.proto->numparams ||
          luaF_getlocalname(root.proto, n, pcRel(ci->u.l.savedpc, root.proto)) != nullptr) {
        visit({Step::kRegister, n}, objectIn(s2v(ci->func.p + n)));
      }
    }
    visit({Step::kRegistry}, objectIn(&G(L)->l_registry));
  } else if (object->tt == LUA_VLCL) {
    LClosure* closure = gco2lcl(object);
    visit({Step::kPrototype}, reinterpret_cast<GCObject*>(closure->p));
    for (int n = 0; n < closure->nupvalues; ++n) {
      visit({Step::kUpvalue, n}, reinterpret_cast<GCObject*>((&closure->upvals[0])[n]));
    }
  } else if (object->tt == LUA_VUPVAL) {
    visit({Step::kContent}, objectIn(gco2upv(object)->v.p));
  } else if (object->tt == LUA_VPROTO) {
    for (int n = 0; n < gco2p(object)->sizep; ++n) {
      visit({Step::kNested, n}, obj2gco(gco2p(object)->p[n]));
    }
  } else if (object->tt == LUA_VTABLE) {
    forEachPartOf(gco2t(object), visit);
  }
}

/// Whether a way may go through an object. A weak table may still hold one that is about to go.
bool isPassable(const Function& root, const GCObject* object) {
  return object != nullptr && novariant(object->tt) != LUA_TSTRING &&
         !isdead(G(root.jit.mainThread()), object);
}

/// Breadth first, so that the ways are short.
class Search {
 public:
  explicit Search(const Function& root) : root_(root) {}

  /// Nothing if the object is out of reach.
  std::optional<std::string> wayTo(GCObject* goal) {
    while (!reached_.contains(goal) && next_ < std::min(queue_.size(), kMostObjects)) {
      GCObject* from = queue_[next_++];
      forEachPart(root_, from, [&](Step step, GCObject* part) {
        if (isPassable(root_, part) && reached_.try_emplace(part, from, step).second) {
          queue_.push_back(part);
        }
      });
    }
    if (!reached_.contains(goal)) {
      return std::nullopt;
    }
    std::string way;
    for (GCObject* object = goal; object != nullptr; object = reached_.at(object).first) {
      way.insert(0, reached_.at(object).second.text());
    }
    return way;
  }

 private:
  const Function& root_;
  std::vector<GCObject*> queue_{nullptr};
  size_t next_ = 0;
  std::unordered_map<GCObject*, std::pair<GCObject*, Step>> reached_;
};

bool describe(void* function, const uint32_t* keys, size_t count, tierup_note* note) {
  const auto& root = *static_cast<Function*>(function);
  Search search(root);
  for (const uint32_t key : std::span(keys, count)) {
    const Target target = Target::fromKey(key);
    GCObject* object =
        target.kind != Target::kBuiltin ? root.jit.heap().objectOf(target.id) : nullptr;
    const std::optional<std::string> way = object != nullptr ? search.wayTo(object) : std::nullopt;
    if (object != nullptr && !way) {
      return false;
    }
    // A builtin, and an object that is gone, are the same key in every process.
    const std::string recipe =
        way ? std::string{static_cast<char>(target.kind), static_cast<char>(object->tt)} + *way
            : std::to_string(target.kind == Target::kBuiltin ? key : Target{target.kind, 0}.key());
    tierup_note_recipe(note, recipe.data(), recipe.size());
  }
  return true;
}

bool resolve(void* function, const char* bytes, size_t size, uint32_t* key) {
  const auto& root = *static_cast<Function*>(function);
  if (size < 2 || bytes[size - 1] != '\0') {
    return std::from_chars(bytes, bytes + size, *key).ec == std::errc();
  }
  GCObject* object = nullptr;
  for (std::string_view way(bytes + 2, size - 2); !way.empty();) {
    const std::string_view wanted = way.substr(0, way.find('\0'));
    way.remove_prefix(wanted.size() + 1);
    forEachPart(root, std::exchange(object, nullptr), [&](Step step, GCObject* part) {
      const bool isWanted = wanted.starts_with(step.kind) &&
                            (step.name != nullptr ? wanted.substr(1) == getstr(step.name)
                                                  : wanted.substr(1) == std::to_string(step.index));
      object = isWanted ? part : object;
    });
    if (!isPassable(root, object)) {
      return false;
    }
  }
  if (object == nullptr || object->tt != static_cast<lu_byte>(bytes[1])) {
    return false;
  }
  *key = Target{static_cast<Target::Kind>(bytes[0]), root.jit.heap().symbolOf(object)}.key();
  return true;
}

uint64_t fingerprint(void* function) {
  const Proto* proto = static_cast<Function*>(function)->proto;
  // A chunk that was loaded from a string has all of that as its name.
  constexpr size_t kLongestName = 200;
  const std::string_view source =
      proto->source != nullptr
          ? std::string_view(getstr(proto->source), std::min(tsslen(proto->source), kLongestName))
          : "";
  return sdk::fingerprintOf(
      {{reinterpret_cast<const char*>(proto->code), proto->sizecode * sizeof(Instruction)},
       source,
       std::to_string(proto->linedefined) + ' ' + std::to_string(proto->sizeupvalues)});
}

void transfer(void* own, tierup_note* note) {
  auto& function = *static_cast<Function*>(own);
  HeapWatch& heap = function.jit.heap();
  function.distrusted.transfer(note);
  tierup_note_targets(note, &function.closures);
  // The way that led to its closure may now lead to another function's.
  if (GCObject* closure = heap.objectOf(Target::fromKey(function.closures.keys[0]).id);
      closure != nullptr && gco2lcl(closure)->p != function.proto) {
    function.closures = {.other = 1};
  }
  for (tierup_distribution& seen : function.upvalues) {
    tierup_note_targets(note, &seen);
    GCObject* upvalue =
        seen.counts[0] != 0 ? heap.objectOf(Target::fromKey(seen.keys[0]).id) : nullptr;
    uint32_t isSteady = upvalue != nullptr && heap.upvalue(gco2upv(upvalue)) ? 1 : 0;
    tierup_note_number(note, &isSteady);
    if (upvalue != nullptr && isSteady != 0) {
      heap.watchUpvalue(function.jit.thread, gco2upv(upvalue));
    }
  }
  for (int pc = 0; pc < function.proto->sizecode; ++pc) {
    if (GET_OPCODE(function.proto->code[pc]) == OP_NEWTABLE && makesRecord(function.proto, pc)) {
      function.laterFields[pc].transfer(note);
    }
    if (function.flow.isLoopHeader(pc)) {
      for (Function::LoopInput& input : function.loopInputs(pc)) {
        uint32_t seen = input.seen;
        tierup_note_number(note, &seen);
        input.seen = seen;
      }
    }
  }
}

}  // namespace

const tierup_warm_start kWarmStart{
    .fingerprint = fingerprint,
    .key_of =
        [](void* own) {
          const auto& function = *static_cast<Function*>(own);
          return Target{Target::kCallee, function.jit.heap().symbolOf(obj2gco(function.proto))}
              .key();
        },
    .function_of = [](void* root, uint32_t key) -> tierup_function* {
      Jit& jit = static_cast<Function*>(root)->jit;
      GCObject* object = jit.heap().objectOf(Target::fromKey(key).id);
      return object != nullptr && object->tt == LUA_VPROTO ? jit.functionOf(gco2p(object)).handle
                                                           : nullptr;
    },
    .describe = describe,
    .resolve = resolve,
    .transfer = transfer,
};

}  // namespace tierup::lua
