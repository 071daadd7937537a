#include "clients/python/entry/journal.h"

#include <array>
#include <string>

#include "clients/python/entry/journal_exits.h"
#include "clients/python/entry/journal_samples.h"
#include "clients/python/entry/journal_words.h"
#include "clients/python/entry/sites.h"
#include "clients/python/entry/sleepers.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/operators.h"
#include "clients/python/translate/instructions.h"
#include "clients/sdk/observations.h"

namespace tierup::python {
namespace {

uint32_t lowestOffsetOf(const Instruction& i) {
  return Place{.stage = Stage::Entry, .unit = i.unit}.offset();
}

void describeSource(void* user, tierup_entry* entry) {
  const auto& function = *static_cast<Function*>(user);
  if (function.globals == nullptr) {
    return;
  }
  PyCodeObject* code = function.code;
  const std::string name = bytesOf(code->co_qualname);
  const std::string file = bytesOf(code->co_filename);
  const tierup_source source{name.c_str(),
                             file.c_str(),
                             nullptr,
                             static_cast<uint32_t>(code->co_firstlineno),
                             _PyCode_CODE(code),
                             Py_SIZE(code) * sizeof(_Py_CODEUNIT),
                             static_cast<uint32_t>(kFirstLocalSlot + code->co_nlocalsplus)};
  tierup_entry_source(entry, &source);
  for (int pc = 0; pc < function.bytecode.size(); ++pc) {
    const int distance = function.bytecode[pc].unit * static_cast<int>(sizeof(_Py_CODEUNIT));
    tierup_entry_instruction(entry, lowestOffsetOf(function.bytecode[pc]), distance,
                             std::max(PyCode_Addr2Line(code, distance), 0));
  }
  for (int local = 0; local < function.locals; ++local) {
    tierup_entry_local(entry, kFirstLocalSlot + local,
                       bytesOf(PyTuple_GET_ITEM(code->co_localsplusnames, local)).c_str(), 0,
                       UINT32_MAX);
  }
}

/// Empty for an instruction that is seldom to blame.
std::string operationOf(const PyCodeObject* code, const Instruction& i) {
  const auto name = [&](int index) {
    return "'" + bytesOf(PyTuple_GET_ITEM(code->co_names, index)) + "'";
  };
  switch (i.opcode) {
    case BINARY_OP:
      return i.arg == NB_SUBSCR ? "the indexing" : std::string("the '") + spellingOf(i) + "'";
    case COMPARE_OP:
      return "the comparison";
    case CONTAINS_OP:
      return "the 'in'";
    case UNARY_NEGATIVE:
    case UNARY_INVERT:
      return "the negation";
    case TO_BOOL:
      return "the truth test";
    case LOAD_GLOBAL:
    case LOAD_ATTR:
      return "the read of " + name(i.arg >> 1);
    case LOAD_NAME:
      return "the read of " + name(i.arg);
    case STORE_ATTR:
    case STORE_GLOBAL:
    case STORE_NAME:
      return "the assignment to " + name(i.arg);
    case STORE_SUBSCR:
      return "the assignment to an element";
    case BINARY_SLICE:
      return "the slice";
    case UNPACK_SEQUENCE:
      return "the unpacking";
    case FORMAT_SIMPLE:
    case FORMAT_WITH_SPEC:
      return "the formatting";
    case GET_ITER:
    case FOR_ITER:
      return "the 'for'";
    case CALL:
    case CALL_KW:
    case CALL_FUNCTION_EX:
      return "the call";
    default:
      return "";
  }
}

std::string nameOf(Kind kind) { return kind == Kind::Other ? "object" : typeOf(kind)->tp_name; }

class Describer : sdk::Observations {
 public:
  Describer(const Function& function, int pc, tierup_entry* entry)
      : Observations(entry, lowestOffsetOf(function.bytecode[pc])),
        function_(function),
        pc_(pc),
        i_(function.bytecode[pc]),
        profile_(function.profile(pc)) {}

  void describe() const {
    const std::string operation = profile_.count > 0 ? operationOf(function_.code, i_) : "";
    if (operation.empty()) {
      return;
    }
    add(TIERUP_ASPECT_OPERATION, operation);
    describeOperands();
    describeTargets();
    addIf(saw(kSeenNegative), TIERUP_ASPECT_CASE, "a negative number");
    addIf(saw(kSeenUnset), TIERUP_ASPECT_CASE, "an attribute with no value yet");
    addIf(saw(kSeenInstanceDict), TIERUP_ASPECT_CASE, "an instance with a dictionary of its own");
    addIf(saw(kSeenRaise), TIERUP_ASPECT_COST, "raises exceptions");
    addIf(saw(kSeenFinalizer), TIERUP_ASPECT_COST, "frees an object that takes CPython to free");
    addIf(saw(kSeenHardCase), TIERUP_ASPECT_COST, "has values that only CPython can handle");
    addIf(i_.opcode == CALL && profile_.targets.other != 0, TIERUP_ASPECT_COST,
          "goes through CPython");
    addIf(i_.opcode == CALL_FUNCTION_EX && profile_.targets.other + profile_.types.other != 0,
          TIERUP_ASPECT_COST, "unpacks its arguments, so it goes through CPython");
    addIfDistrusted(function_.distrusted.contains(pc_));
  }

 private:
  [[nodiscard]] bool saw(Seen flag) const { return (profile_.flags & flag) != 0; }

  void describeOperands() const {
    const bool hasTwo = i_.opcode == BINARY_OP || i_.opcode == COMPARE_OP ||
                        i_.opcode == STORE_SUBSCR || i_.opcode == CONTAINS_OP;
    if (saw(kSeenSpread)) {
      return;
    }
    for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && profile_.types.counts[n] != 0; ++n) {
      const Signature signature{profile_.types.keys[n]};
      add(TIERUP_ASPECT_OPERANDS,
          nameOf(signature[0]) + (hasTwo ? ", " + nameOf(signature[1]) : ""));
    }
  }

  void describeTargets() const {
    const tierup_distribution& seen = profile_.targets;
    for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
      const Target target = Target::fromKey(seen.keys[n]);
      if (target.namesClass()) {
        const PyTypeObject* type = program().classes().find(target.id);
        type != nullptr ? add(TIERUP_ASPECT_TARGET, nameOfClass(type))
                        : add(TIERUP_ASPECT_CASE, "a class that was changed or freed");
      } else if (target.sort != Target::kBuiltin && Function::numbered(target.id) != nullptr) {
        describeCallee(*Function::numbered(target.id));
      }
    }
    addOtherTargets(seen);
  }

  void describeCallee(const Function& callee) const {
    const std::string name = bytesOf(callee.code->co_qualname);
    addCallee(name, obstacleToInlining(callee));
  }

  const Function& function_;
  int pc_;
  const Instruction& i_;
  const tierup_profile& profile_;
};

void describeProfile(void* user, tierup_entry* entry) {
  const auto& function = *static_cast<Function*>(user);
  for (int pc = 0; pc < function.bytecode.size() && function.globals != nullptr; ++pc) {
    Describer(function, pc, entry).describe();
  }
}

const std::array kLandmarks{
    tierup_landmark{reinterpret_cast<void*>(_PyEval_EvalFrameDefault), TIERUP_LANDMARK_INTERPRETER},
    // Automatic collections run here, and are nearly all of its work.
    tierup_landmark{reinterpret_cast<void*>(_Py_HandlePending), TIERUP_LANDMARK_COLLECTOR},
    tierup_landmark{reinterpret_cast<void*>(onInstruction), TIERUP_LANDMARK_JIT},
    tierup_landmark{reinterpret_cast<void*>(onStart), TIERUP_LANDMARK_JIT},
    tierup_landmark{reinterpret_cast<void*>(onJump), TIERUP_LANDMARK_JIT},
    tierup_landmark{reinterpret_cast<void*>(wakeThoseDue), TIERUP_LANDMARK_JIT},
};

constexpr const char* kStandardLibrary = "the standard library";
constexpr std::array kLibraries{
    tierup_library{"/site-packages/"},
    tierup_library{"/dist-packages/"},
    tierup_library{"/lib/python" TIERUP_PYTHON_VERSION "/", kStandardLibrary},
    tierup_library{"/lib64/python" TIERUP_PYTHON_VERSION "/", kStandardLibrary},
    tierup_library{"<frozen ", kStandardLibrary},
    // As `dataclasses` and `namedtuple` make it.
    tierup_library{"<", "generated code"},
};

}  // namespace

const tierup_journal_hooks kJournalHooks{
    .describe_source = describeSource,
    .describe_profile = describeProfile,
    .type_in_slot =
        [](const void* slots, uint32_t slot) {
          return static_cast<uint32_t>(static_cast<const Ref*>(slots)[slot].bits & Py_TAG_BITS);
        },
    .position = findPosition,
    .landmarks = kLandmarks.data(),
    .landmark_count = kLandmarks.size(),
    .is_shutting_down = [](void*) { return Py_IsFinalizing() != 0; },
    .describe_exit = describeExit,
    .list_callers = listCallers,
    .libraries = kLibraries.data(),
    .library_count = kLibraries.size(),
};

}  // namespace tierup::python
