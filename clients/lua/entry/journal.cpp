#include "clients/lua/entry/journal.h"

#include <array>
#include <string>

#include "clients/lua/entry/journal_exits.h"
#include "clients/lua/entry/journal_samples.h"
#include "clients/lua/entry/journal_words.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/observation.h"
#include "clients/lua/translate/translator.h"
#include "clients/sdk/observations.h"

namespace tierup::lua {
namespace {

uint32_t lowestOffsetOf(int pc) { return Place{pc, Place::kPrologue}.offset(); }

bool isDying(const Function& function) {
  return isdead(G(function.jit.mainThread()), function.proto);
}

void describeSource(void* user, tierup_entry* entry) {
  const auto& function = *static_cast<Function*>(user);
  if (isDying(function)) {
    return;
  }
  const Proto* proto = function.proto;
  const Chunk chunk(proto);
  const tierup_source source{proto->linedefined == 0 ? "main chunk" : "",
                             chunk.file(),
                             chunk.text(),
                             static_cast<uint32_t>(proto->linedefined),
                             proto->code,
                             proto->sizecode * sizeof(Instruction),
                             static_cast<uint32_t>(localOf(proto->maxstacksize))};
  tierup_entry_source(entry, &source);
  for (int pc = 0; pc < proto->sizecode; ++pc) {
    tierup_entry_instruction(entry, lowestOffsetOf(pc), pc * sizeof(Instruction),
                             std::max(luaG_getfuncline(proto, pc), 0));
  }
  // A variable's register is the number of variables that are in scope before it.
  std::vector<int> scopeEnds;
  for (int n = 0; n < proto->sizelocvars; ++n) {
    const LocVar& local = proto->locvars[n];
    std::erase_if(scopeEnds, [&](int end) { return end <= local.startpc; });
    if (local.varname != nullptr && *getstr(local.varname) != '(') {
      tierup_entry_local(entry, localOf(static_cast<int>(scopeEnds.size())), getstr(local.varname),
                         lowestOffsetOf(local.startpc), lowestOffsetOf(local.endpc));
    }
    scopeEnds.push_back(local.endpc);
  }
}

std::string quoted(const TString* name) {
  return "'" + std::string(name != nullptr ? getstr(name) : "?") + "'";
}

/// Empty for an instruction that speculates on nothing.
std::string operationOf(const Proto* proto, Instruction i) {
  static constexpr std::array kOperators{"+", "-", "*", "%", "^", "/", "//", "&", "|", "~"};
  const int b = getarg(i, POS_B, SIZE_B);
  const int c = getarg(i, POS_C, SIZE_C);
  const auto key = [&](int constant) { return quoted(tsvalue(&proto->k[constant])); };
  const OpCode op = GET_OPCODE(i);
  if (op >= OP_ADDK && op <= OP_BXOR && op != OP_SHRI && op != OP_SHLI) {
    return std::string("the '") + kOperators[op - (op >= OP_ADD ? OP_ADD : OP_ADDK)] + "'";
  }
  switch (op) {
    case OP_ADDI:
      return "the addition of a constant";
    case OP_SHRI:
    case OP_SHLI:
    case OP_SHL:
    case OP_SHR:
      return "the shift";
    case OP_UNM:
    case OP_BNOT:
      return "the negation";
    case OP_LEN:
      return "the '#'";
    case OP_CONCAT:
      return "the '..'";
    case OP_GETUPVAL:
      return "the read of upvalue " + quoted(proto->upvalues[b].name);
    case OP_GETTABUP:
    case OP_GETFIELD:
      return "the read of " + key(c);
    case OP_SETTABUP:
    case OP_SETFIELD:
      return "the assignment to " + key(b);
    case OP_SELF:
      return TESTARG_k(i) ? "the lookup of method " + key(c) : "the lookup of a method";
    case OP_GETTABLE:
    case OP_GETI:
      return "the indexing";
    case OP_SETTABLE:
    case OP_SETI:
      return "the assignment to an element";
    case OP_CALL:
    case OP_TAILCALL:
      return "the call";
    case OP_FORPREP:
    case OP_FORLOOP:
    case OP_TFORPREP:
    case OP_TFORCALL:
      return "the 'for'";
    default:
      return op >= OP_EQ && op <= OP_GEI ? "the comparison" : "";
  }
}

class Describer : sdk::Observations {
 public:
  Describer(const Function& function, int pc, tierup_entry* entry)
      : Observations(entry, lowestOffsetOf(pc)),
        function_(function),
        pc_(pc),
        i_(function.proto->code[pc]),
        profile_(function.profile(pc)) {}

  void describe() const {
    const std::string operation = operationOf(function_.proto, i_);
    if (profile_.count == 0 || operation.empty()) {
      return;
    }
    add(TIERUP_ASPECT_OPERATION, operation);
    describeOperands();
    describeTargets();
    const OpCode op = GET_OPCODE(i_);
    if (op == OP_GETUPVAL || (op >= OP_GETTABUP && op <= OP_GETFIELD) || op == OP_SELF) {
      for (size_t leaf = 0; leaf < kLeafTypes.size(); ++leaf) {
        addIf(contains(ResultTypes::of(profile_).types, static_cast<Leaf>(leaf)),
              TIERUP_ASPECT_RESULT, kLeafTypes[leaf].name);
      }
    }
    if (op == OP_GETUPVAL || op == OP_GETTABUP || op == OP_SETTABUP) {
      // Code takes an upvalue for given while the profile has shown only one.
      const tierup_distribution& seen =
          function_.upvalues[op == OP_SETTABUP ? GETARG_A(i_) : getarg(i_, POS_B, SIZE_B)];
      addIf(seen.counts[1] != 0 || seen.other != 0, TIERUP_ASPECT_CASE,
            "a second closure of its function");
    }
    addIf(saw(kSeenHit), TIERUP_ASPECT_CASE, "a key that is present");
    addIf(saw(kSeenPlainMiss), TIERUP_ASPECT_CASE, "a missing key");
    addIf(saw(kSeenMetaMiss), TIERUP_ASPECT_CASE, "a key that is left to the metatable");
    addIf(saw(kSeenOutsideArray), TIERUP_ASPECT_CASE, "an index outside the array part");
    addIf(saw(kSeenHandler), TIERUP_ASPECT_COST, "runs a metamethod");
    addIf(saw(kSeenOpaqueCallee), TIERUP_ASPECT_COST,
          "goes to a C function that native code cannot do in place");
    addIf(op == OP_CONCAT, TIERUP_ASPECT_COST, "copies its operands into a new string");
    addIfDistrusted(function_.distrusted.contains(pc_));
  }

 private:
  [[nodiscard]] bool saw(Seen flag) const { return (profile_.flags & flag) != 0; }

  void describeOperands() const {
    const int count = typedRegistersOf(i_, std::nullopt, 0).count;
    for (int n = 0; count > 0 && n < TIERUP_DISTRIBUTION_SIZE && profile_.types.counts[n] != 0;
         ++n) {
      std::string text;
      for (int operand = 0; operand < count; ++operand) {
        const Leaf leaf = Signature{profile_.types.keys[n]}.leaf(operand);
        text.append(operand > 0 ? ", " : "").append(kLeafTypes[static_cast<size_t>(leaf)].name);
      }
      add(TIERUP_ASPECT_OPERANDS, text);
    }
  }

  void describeTargets() const {
    const tierup_distribution& seen = profile_.targets;
    for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
      const Target target = Target::fromKey(seen.keys[n]);
      if (target.kind == Target::kMetatable || target.kind == Target::kClass) {
        constexpr std::array kMetatables{"one metatable", "a second", "a third", "a fourth"};
        add(TIERUP_ASPECT_TARGET, kMetatables[n]);
      } else if (target.kind != Target::kBuiltin) {
        describeCallee(function_.jit.heap().objectOf(target.id));
      }
    }
    addOtherTargets(seen);
  }

  void describeCallee(GCObject* callee) const {
    if (callee == nullptr) {
      return;
    }
    const Proto* proto = callee->tt == LUA_VPROTO ? gco2p(callee) : gco2lcl(callee)->p;
    addCallee(nameOfFunction(proto), obstacleToInlining(proto));
  }

  const Function& function_;
  int pc_;
  Instruction i_;
  const tierup_profile& profile_;
};

void describeProfile(void* user, tierup_entry* entry) {
  const auto& function = *static_cast<Function*>(user);
  for (int pc = 0; !isDying(function) && pc < function.proto->sizecode; ++pc) {
    Describer(function, pc, entry).describe();
  }
}

const std::array kLandmarks{
    tierup_landmark{reinterpret_cast<void*>(luaV_execute), TIERUP_LANDMARK_INTERPRETER},
    tierup_landmark{reinterpret_cast<void*>(luaC_step), TIERUP_LANDMARK_COLLECTOR},
    tierup_landmark{reinterpret_cast<void*>(luaC_fullgc), TIERUP_LANDMARK_COLLECTOR},
    tierup_landmark{reinterpret_cast<void*>(luaC_freeallobjects), TIERUP_LANDMARK_COLLECTOR},
    tierup_landmark{reinterpret_cast<void*>(tierup_record_instruction), TIERUP_LANDMARK_JIT},
    tierup_landmark{reinterpret_cast<void*>(tierup_enter), TIERUP_LANDMARK_JIT},
};

/// Those of Lua's own path, which LuaRocks' trees follow, and the usual folder for copies.
constexpr std::array kLibraries{tierup_library{"/share/lua/5.4/"}, tierup_library{"/lib/lua/5.4/"},
                                tierup_library{"/vendor/"}};

}  // namespace

const tierup_journal_hooks kJournalHooks{
    .describe_source = describeSource,
    .describe_profile = describeProfile,
    .type_in_slot =
        [](const void* slots, uint32_t slot) {
          return static_cast<uint32_t>(leafOf(&static_cast<const StackValue*>(slots)[slot].val));
        },
    .position = findPosition,
    .landmarks = kLandmarks.data(),
    .landmark_count = kLandmarks.size(),
    .describe_exit = describeExit,
    .list_callers = listCallers,
    .libraries = kLibraries.data(),
    .library_count = kLibraries.size(),
};

}  // namespace tierup::lua
