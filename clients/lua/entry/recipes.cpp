#include "clients/lua/entry/recipes.h"

#include <charconv>
#include <span>
#include <string>
#include <vector>

#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/observation.h"
#include "clients/lua/profile/ways.h"
#include "clients/lua/runtime/strings.h"
#include "clients/lua/vm/chunk_name.h"
#include "clients/sdk/translation.h"

namespace tierup::lua {
namespace {

// A recipe is a Target's kind, its object's type, and a way. For a builtin, and for an object that
// is gone, it is the key in decimal, which is the same in every process.

bool describe(void* function, const uint32_t* keys, size_t count, tierup_note* note) {
  const auto& root = *static_cast<Function*>(function);
  std::vector<GCObject*> objects;
  for (const uint32_t key : std::span(keys, count)) {
    const Target target = Target::fromKey(key);
    objects.push_back(target.kind != Target::kBuiltin ? root.jit.heap().objectOf(target.id)
                                                      : nullptr);
  }
  WayFinder finder(root);
  for (size_t n = 0; n < count; ++n) {
    const Target::Kind kind = Target::fromKey(keys[n]).kind;
    GCObject* object = objects[n];
    std::optional<Way> way;
    if (object != nullptr) {
      // A field whose name is data has no recipe. Profiling again is how the next process gets it.
      way = object->tt == LUA_VSHRSTR ? finder.wayToConstant(gco2ts(object), objects)
                                      : finder.wayTo(object);
      if (!way) {
        return false;
      }
    }
    const std::string recipe =
        way ? std::string{static_cast<char>(kind), static_cast<char>(object->tt)} + encodeWay(*way)
            : std::to_string(kind == Target::kBuiltin ? keys[n] : Target{kind, 0}.key());
    tierup_note_recipe(note, recipe.data(), recipe.size());
  }
  return true;
}

bool resolve(void* function, const char* bytes, size_t size, uint32_t* key) {
  const auto& root = *static_cast<Function*>(function);
  if (size < 2 || static_cast<uint8_t>(bytes[0]) >= Target::kBuiltin) {
    return std::from_chars(bytes, bytes + size, *key).ec == std::errc();
  }
  const auto type = static_cast<lu_byte>(bytes[1]);
  GCObject* object = follow(root, decodeWay({bytes + 2, size - 2}), type);
  if (object == nullptr) {
    return false;
  }
  *key = Target{static_cast<Target::Kind>(bytes[0]), root.jit.heap().symbolOf(object)}.key();
  return true;
}

/// It leaves out strings, since a hash would confirm a guess at one.
uint64_t fingerprint(void* function) {
  const Proto* proto = static_cast<Function*>(function)->proto;
  std::string numbers =
      std::to_string(proto->linedefined) + ' ' + std::to_string(proto->sizeupvalues);
  for (const TValue& constant : std::span(proto->k, proto->sizek)) {
    if (ttisnumber(&constant)) {
      numbers.append(reinterpret_cast<const char*>(&constant.value_), sizeof constant.value_);
    }
  }
  return sdk::fingerprintOf(
      {{reinterpret_cast<const char*>(proto->code), proto->sizecode * sizeof(Instruction)},
       publicChunkName(proto),
       numbers});
}

/// A name travels as a key, and so as a recipe.
void transferName(Jit& jit, tierup_note* note, std::optional<std::string>& name) {
  TString* own = name ? findString(G(jit.mainThread()), name->data(), name->size()) : nullptr;
  const Target before{Target::kCallee, own != nullptr ? jit.heap().symbolOf(obj2gco(own)) : 0};
  uint32_t key = before.key();
  tierup_note_key(note, &key);
  if (key != before.key()) {
    name.reset();
    if (GCObject* found = jit.heap().objectOf(Target::fromKey(key).id);
        found != nullptr && found->tt == LUA_VSHRSTR) {
      name.emplace(getstr(gco2ts(found)), gco2ts(found)->shrlen);
    }
  }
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
      function.laterFields[pc].transfer(
          note, [&](auto& name) { transferName(function.jit, note, name); });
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
      const Function* function =
          object != nullptr && object->tt == LUA_VPROTO ? jit.functionOf(gco2p(object)) : nullptr;
      return function != nullptr ? function->handle : nullptr;
    },
    .describe = describe,
    .resolve = resolve,
    .transfer = transfer,
};

}  // namespace tierup::lua
