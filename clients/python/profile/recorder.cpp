#include "clients/python/profile/recorder.h"

#include <algorithm>
#include <new>

#include "clients/python/jit.h"
#include "clients/python/profile/builtins.h"
#include "clients/python/profile/observation.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/generators.h"

namespace tierup::python {
namespace {

class Recorder {
 public:
  Recorder(Frame* frame, Function& function, int pc, tierup_profile& profile)
      : function_(function),
        i_(function.bytecode[pc]),
        operands_(frame->stack(function) + i_.base()),
        profile_(profile) {
    if (pc == 0 || i_.isLoopHeader || function.bytecode[pc - 1].opcode == RESUME) {
      for (const int local : function.numericLocals) {
        recordLocal(local, frame->locals()[local]);
      }
    }
  }

  void record() {
    switch (i_.opcode) {
      case STORE_FAST:
        return recordLocal(i_.arg, operands_[0]);
      case LOAD_GLOBAL:
      case LOAD_NAME:
        return recordGlobal(nameAt(i_.opcode == LOAD_GLOBAL ? i_.arg >> 1 : i_.arg));
      case STORE_NAME:
      case STORE_GLOBAL:
        if (i_.opcode == STORE_GLOBAL || function_.namesAreGlobals) {
          jit().namespaces().expectChanges(function_.globals, nameAt(i_.arg));
        }
        return;
      case LOAD_ATTR:
        return recordAttribute(operands_[0], nameAt(i_.arg >> 1));
      case STORE_ATTR:
        return recordAttribute(operands_[1], nameAt(i_.arg));
      case LOAD_SUPER_ATTR:
        if (operands_[1].isObject() && PyType_Check(operands_[1].object())) {
          const auto start = jit().classes().versionOf(as<PyTypeObject>(operands_[1].object()));
          tierup_observe(function_.handle, &profile_.types,
                         Target{Target::kClass, start.value_or(0)}.key());
        }
        return recordClass(operands_[2].type(), Target::kInstance);
      case TO_BOOL:
      case UNPACK_SEQUENCE:
        return recordClass(operands_[0].type(), Target::kInstance);
      case BINARY_OP:
      case COMPARE_OP:
        return recordOperator(operands_[0], operands_[1]);
      case STORE_SUBSCR:
        return recordOperator(operands_[1], operands_[2]);
      case FORMAT_SIMPLE:
      case CONTAINS_OP:
      case UNARY_NEGATIVE:
      case UNARY_INVERT:
      case GET_ITER:
      case GET_YIELD_FROM_ITER:
      case BINARY_SLICE:
        return recordSignature(operands_, i_.consumed);
      case FOR_ITER:
        return recordResumption() ? void() : recordIterator(operands_[-1]);
      case SEND:
        return recordResumption() ? void() : observeOther();
      case CALL:
        return recordCall();
      default:
        return;
    }
  }

 private:
  [[nodiscard]] PyObject* nameAt(int index) const {
    return PyTuple_GET_ITEM(function_.code->co_names, index);
  }
  void see(uint32_t flags) { tierup_observe_bits(function_.handle, &profile_.flags, flags); }
  void observe(Target target) { tierup_observe(function_.handle, &profile_.targets, target.key()); }
  void observeOther() { tierup_observe_other(function_.handle, &profile_.targets); }

  void recordLocal(int local, const Value& value) {
    if (function_.bytecode.isNumeric(local) && !value.isNull()) {
      tierup_observe_bits(function_.handle, &function_.localKinds[local], bitOf(kindOf(value)));
    }
  }

  void recordSignature(const Value* values, int count) {
    Signature signature;
    for (int n = 0; n < std::min(count, Signature::kSize); ++n) {
      signature.set(n, kindOf(values[n]));
    }
    tierup_observe(function_.handle, &profile_.types, signature.key);
  }

  void recordClass(PyTypeObject* type, Target::Sort sort) {
    const std::optional<uint32_t> version = jit().classes().versionOf(type);
    if (version && *version <= UINT32_MAX / Target::kSorts) {
      observe({sort, *version});
    } else {
      observeOther();
    }
  }

  /// Watching starts early, so that what changes is known to before code assumes it.
  void recordGlobal(PyObject* name) const {
    const std::optional<Binding> own = jit().namespaces().assume(function_.globals, name);
    if (own && own->value == nullptr) {
      jit().namespaces().assume(function_.builtins, name);
    }
  }

  void recordAttribute(const Value& owner, PyObject* name) {
    if (owner.isObject() && PyType_Check(owner.object())) {
      return recordClass(as<PyTypeObject>(owner.object()), Target::kClass);
    }
    recordClass(owner.type(), Target::kInstance);
    const Attribute attribute = findAttribute(owner.type(), name, i_.opcode == STORE_ATTR);
    if (attribute.place == Attribute::kProperty) {
      const auto* property = as<Property>(attribute.value);
      warmCallee(i_.opcode == STORE_ATTR ? property->setter : property->getter);
      return;
    }
    if (!owner.isObject() || attribute.place == Attribute::kElsewhere) {
      return;
    }
    if (attribute.mayBeOwn() && !hasPlainValues(owner.object(), i_.opcode == STORE_ATTR)) {
      see(kSeenInstanceDict);
      PyObject* dict = instanceDictOf(owner.object());
      profile_.note = dict != nullptr ? std::max<int64_t>(positionOfName(dict, name), 0) : 0;
      return;
    }
    see(kSeenPlainValues);
    if (attribute.place == Attribute::kInlineValue || attribute.place == Attribute::kSlot) {
      see(fieldAt(owner.object(), attribute.offset) == nullptr ? kSeenUnset : kSeenSet);
    } else if (const PyDictKeysObject* shared = sharedNamesOf(owner.type())) {
      // A new name is news, which earns a recompile.
      tierup_observe_bits(function_.handle, &profile_.results, 1U << shared->dk_nentries);
    }
  }

  void recordOperator(const Value& left, const Value& right) {
    const std::array values{left, right};
    recordSignature(values.data(), 2);
    const int64_t number = intOf(right);
    see(number < 0 && number != kNoInt ? kSeenNegative : 0);
    if (kindOf(left) == Kind::Other) {
      // An operator's handler is inlined only if the right side has none that could go first.
      const bool isSubscript =
          i_.opcode == STORE_SUBSCR || (i_.opcode == BINARY_OP && i_.arg == NB_SUBSCR);
      const bool isPlain = isSubscript || right.type() == left.type() ||
                           kindOf(right) == Kind::Int || kindOf(right) == Kind::Float;
      isPlain ? recordClass(left.type(), Target::kInstance) : observeOther();
    }
  }

  void recordIterator(const Value& iterator) {
    std::array<Value, 3> parts{iterator};
    if (iterator.type() == &PyEnum_Type) {
      parts[1] = Value::of(as<Enumerate>(iterator.object())->iterator);
    } else if (iterator.type() == &PyZip_Type && as<Zip>(iterator.object())->size == 2) {
      for (int n = 0; n < 2; ++n) {
        parts[1 + n] = Value::of(PyTuple_GET_ITEM(as<Zip>(iterator.object())->iterators, n));
      }
    }
    recordSignature(parts.data(), 3);
  }

  /// The callee is made warm, so that it has a profile by the time its caller is compiled.
  static Function* warmCallee(PyObject* callable) {
    if (callable == nullptr || !PyFunction_Check(callable)) {
      return nullptr;
    }
    auto* closure = as<PyFunctionObject>(callable);
    Function::warm(closure, as<PyCodeObject>(closure->func_code), nullptr);
    return Function::behind(callable);
  }

  bool recordResumption() {
    PyObject* generator = generatorResumedBy(i_, operands_);
    if (generator == nullptr || hasFinished(generator)) {
      return false;
    }
    PyFrame* parked = &as<PyGenObject>(generator)->gi_iframe;
    Function::warm(_PyFrame_GetFunction(parked), _PyFrame_GetCode(parked), nullptr);
    const Function* function = resumableFunctionOf(generator);
    function != nullptr ? observe({Target::kGenerator, function->index}) : observeOther();
    return true;
  }

  void recordCall() {
    const bool hasSelf = !operands_[1].isNull();
    see(hasSelf ? kSeenSelf : kSeenNoSelf);
    PyObject* callable = operands_[0].isObject() ? operands_[0].object() : Py_None;
    const bool isBound = PyMethod_Check(callable) && !hasSelf;
    if (const Function* callee = warmCallee(isBound ? PyMethod_GET_FUNCTION(callable) : callable)) {
      observe({isBound ? Target::kBoundMethod : Target::kFunction, callee->index});
    } else if (const std::optional<Builtin> builtin = builtinOf(callable)) {
      if (!recordResumption()) {
        observe({Target::kBuiltin, static_cast<uint32_t>(*builtin)});
        recordSignature(operands_ + (hasSelf ? 1 : 2), i_.arg + (hasSelf ? 1 : 0));
      }
    } else if (PyType_Check(callable) && !hasSelf &&
               warmCallee(plainInitializerOf(as<PyTypeObject>(callable))) != nullptr) {
      recordClass(as<PyTypeObject>(callable), Target::kClass);
    } else {
      observeOther();
    }
  }

  Function& function_;
  const Instruction& i_;
  const Value* operands_;
  tierup_profile& profile_;
};

}  // namespace

bool recordOperands(Frame* frame, Function& function, int pc) {
  tierup_profile* profile = tierup_record(function.handle, pc);
  try {
    if (profile != nullptr) {
      Recorder(frame, function, pc, *profile).record();
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  return profile != nullptr;
}

void recordOutcome(Function& function, int pc, uint32_t flags, bool hasJumped,
                   const Value* result) {
  tierup_profile& profile = function.handle->profile[pc];
  tierup_observe_bits(function.handle, &profile.flags, flags);
  profile.taken += hasJumped ? 1 : 0;
  const int opcode = function.bytecode[pc].opcode;
  if (result != nullptr && (opcode == BINARY_OP || opcode == CALL)) {
    tierup_observe_bits(function.handle, &profile.results, bitOf(kindOf(*result)));
  }
}

}  // namespace tierup::python
