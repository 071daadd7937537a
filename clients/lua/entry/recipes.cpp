#include "clients/lua/entry/recipes.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>

#include "clients/lua/library/text.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/observation.h"

namespace tierup::lua {
namespace {

// A recipe is a Target's kind, its object's type, and one of the directory's names. For a builtin,
// and for an object that is gone or has no name, it is just a key that is the same in every
// process.

template <typename Name>
std::string bytesOf(const Name& name) {
  static_assert(std::has_unique_object_representations_v<Name>);
  return {reinterpret_cast<const char*>(&name), sizeof name};
}

template <typename Name>
Name nameIn(std::string_view bytes) {
  Name name{};
  bytes.copy(reinterpret_cast<char*>(&name), sizeof name);
  return name;
}

/// Empty if it has none.
std::string nameOf(const Function& owner, uint32_t key, GCObject* object) {
  Directory& directory = owner.jit.directory();
  switch (object->tt) {
    case LUA_VPROTO:
      return bytesOf(Directory::nameOf(gco2p(object)));
    case LUA_VLCL:
      return bytesOf(Directory::nameOf(gco2lcl(object)->p));
    case LUA_VTABLE:
      return bytesOf(directory.nameOf(gco2t(object)));
    case LUA_VSHRSTR: {
      const std::optional<PartName> name = directory.nameOf(gco2ts(object), owner.proto);
      return name ? bytesOf(*name) : "";
    }
    default:
      for (size_t index = 0; index < owner.upvalues.size(); ++index) {
        const tierup_distribution& seen = owner.upvalues[index];
        if (seen.keys[0] == key && seen.counts[1] == 0 && seen.other == 0) {
          return bytesOf(directory.nameOf(gco2upv(object), owner.proto, index));
        }
      }
      return "";
  }
}

bool describe(void*, const uint32_t* keys, size_t count, tierup_note* note) {
  const auto& owner = *static_cast<Function*>(tierup_note_function(note));
  for (const uint32_t key : std::span(keys, count)) {
    const Target target = Target::fromKey(key);
    const bool isBuiltin = target.kind == Target::kBuiltin;
    GCObject* object = isBuiltin ? nullptr : owner.jit.heap().objectOf(target.id);
    const std::string name = object != nullptr ? nameOf(owner, key, object) : "";
    const std::string recipe =
        name.empty()
            ? bytesOf(isBuiltin ? key : Target{target.kind, 0}.key())
            : std::string{static_cast<char>(target.kind), static_cast<char>(object->tt)} + name;
    tierup_note_recipe(note, recipe.data(), recipe.size());
  }
  return true;
}

void* objectNamed(const Function& root, lu_byte type, std::string_view name) {
  Directory& directory = root.jit.directory();
  switch (type) {
    case LUA_VPROTO:
      return directory.find(nameIn<ProtoName>(name), root.proto);
    case LUA_VLCL:
      return directory.findClosure(nameIn<ProtoName>(name), root.proto);
    case LUA_VTABLE:
      return directory.find(nameIn<ClassName>(name));
    case LUA_VSHRSTR:
      return directory.findConstant(nameIn<PartName>(name), root.proto);
    default:
      return directory.findUpvalue(nameIn<PartName>(name), root.proto);
  }
}

bool resolve(void* function, const char* bytes, size_t size, uint32_t* key) {
  const auto& root = *static_cast<Function*>(function);
  const std::string_view recipe(bytes, size);
  if (size <= sizeof *key) {
    *key = nameIn<uint32_t>(recipe);
    return true;
  }
  auto* object = static_cast<GCObject*>(objectNamed(root, recipe[1], recipe.substr(2)));
  const uint32_t symbol = object != nullptr ? root.jit.heap().symbolOf(object) : 0;
  *key = Target{static_cast<Target::Kind>(recipe[0]), symbol}.key();
  // One of many like metatables is not worth waiting for: it counts as gone.
  return object != nullptr ||
         (recipe[1] == LUA_VTABLE && nameIn<ClassName>(recipe.substr(2)).twins > 0);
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
  // What was found may be the closure of a twin.
  if (GCObject* closure = heap.objectOf(Target::fromKey(function.closures.keys[0]).id);
      closure != nullptr && gco2lcl(closure)->p != function.proto) {
    function.closures = {.other = 1};
  }
  for (tierup_distribution& seen : function.upvalues) {
    tierup_note_targets(note, &seen);
    GCObject* upvalue =
        seen.counts[0] != 0 ? heap.objectOf(Target::fromKey(seen.keys[0]).id) : nullptr;
    enum : uint32_t { kUnwatched, kSteady, kChanging };
    uint32_t nature = kUnwatched;
    if (upvalue != nullptr && heap.hasChanged(gco2upv(upvalue))) {
      nature = kChanging;
    } else if (upvalue != nullptr && heap.upvalue(gco2upv(upvalue))) {
      nature = kSteady;
    }
    tierup_note_number(note, &nature);
    if (upvalue != nullptr && nature == kSteady) {
      heap.watchUpvalue(function.jit.thread, gco2upv(upvalue));
    } else if (upvalue != nullptr && nature == kChanging) {
      heap.expectChange(gco2upv(upvalue));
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
    .fingerprint = [](void* own) { return fingerprintOf(static_cast<Function*>(own)->proto); },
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
