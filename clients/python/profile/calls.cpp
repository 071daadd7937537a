// Records what calls call.
#include <algorithm>

#include "clients/python/profile/observer.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/generators.h"

namespace tierup::python {
namespace {

std::optional<Spread> spreadOf(PyObject* positional, PyObject* named, const PyCodeObject* callee) {
  const std::optional<int> names = named != nullptr ? sizeOfNamedDict(named) : 0;
  if (!names || !PyTuple_CheckExact(positional) || Py_SIZE(positional) > Spread::kMostPositional) {
    return std::nullopt;
  }
  Spread spread = Spread::of(static_cast<int>(Py_SIZE(positional)), *names);
  const auto parameters = namedParametersOf(callee);
  for (int n = 0; n < *names; ++n) {
    const auto found = std::ranges::find(parameters, *keyAt(as<PyDictObject>(named)->ma_keys, n));
    const auto position = static_cast<int>(found - parameters.begin());
    spread.setParameter(n, found != parameters.end() ? std::min(position, Spread::kNoParameter)
                                                     : Spread::kNoParameter);
  }
  return spread;
}

bool isHardCall(Builtin builtin, std::span<PyObject* const> arguments) {
  if (arguments.size() < 2) {
    return builtin == Builtin::Hash && !arguments.empty() && hashOf(arguments[0]) == kNoHash;
  }
  switch (builtin) {
    case Builtin::IsInstance:
      return isInstance(Py_TYPE(arguments[0]), arguments[1]) < 0;
    case Builtin::IsSubclass:
      return isSubclass(arguments[0], arguments[1]) < 0;
    case Builtin::GetAttr:
    case Builtin::HasAttr:
      return peekAttribute(arguments[0], arguments[1],
                           builtin == Builtin::HasAttr ? kPeekTest : kPeekUnbound) == kCannot;
    case Builtin::SetAttr:
    case Builtin::SetAsObject:
      return !canPoke(arguments[0], arguments[1], builtin == Builtin::SetAsObject);
    case Builtin::NewTuple:
      return !isNamedTupleClass(arguments[0]);
    case Builtin::Get:
    case Builtin::Add:
      return isHardToFind(arguments[0], baseKindOf(Py_TYPE(arguments[0])), arguments[1]);
    default:
      return false;
  }
}

class CallRecorder : public Observer {
 public:
  explicit CallRecorder(const Observer& observer) : Observer(observer) {}

  void recordCall() const {
    const bool hasSelf = operand(1) != nullptr;
    seeIf(true, hasSelf ? kSeenSelf : kSeenNoSelf);
    PyObject* callable = operand(0);
    seeIf(PyCFunction_CheckExact(callable) && !hasSelf, kSeenCFunction);
    seeIf(Py_IS_TYPE(callable, &PyMethodDescr_Type) && hasSelf, kSeenCMethod);
    if (const Function* callee = recordCallee(callable)) {
      observe({Target::kFunction, callee->index});
      recordOwnSpread(*callee);
      seeIf(callee->start.preamble == Preamble::Iterates && hasSelf &&
                !isPlainlyIterable(Py_TYPE(operand(1))),
            kSeenHardCase);
    } else if ((i_.opcode != CALL || !recordBuiltinCall(callable, hasSelf)) &&
               (hasSelf || !recordIndirectCall(callable))) {
      observeOther();
    }
  }

 private:
  void recordSpread(PyObject* positional, PyObject* named, const Function& callee) const {
    seeIf(true, kSeenSpread);
    if (const std::optional<Spread> spread = spreadOf(positional, named, callee.code)) {
      observeTypes(spread->key);
    } else {
      tierup_observe_other(function_.handle, &profile_.types);
    }
  }

  void recordOwnSpread(const Function& callee) const {
    if (i_.opcode == CALL_FUNCTION_EX) {
      seeIf(operand(3) != nullptr, kSeenKeywords);
      recordSpread(operand(2), operand(3), callee);
    }
  }

  void recordKeptOperands() const {
    std::ranges::for_each(std::span(operands_, i_.consumed), [&](Ref each) { recordDrop(each); });
  }

  /// Of something that only passes the call on to a Python function.
  bool recordIndirectCall(PyObject* callable) const {
    const Function* callee = nullptr;
    bool keepsOperands = true;
    if (PyMethod_Check(callable)) {
      callee = recordCallee(PyMethod_GET_FUNCTION(callable));
      keepsOperands = i_.opcode == CALL_FUNCTION_EX;
      callee != nullptr ? observe({Target::kBoundMethod, callee->index}) : void();
    } else if (Py_TYPE(callable)->tp_call == PyType_Type.tp_call) {
      auto* type = as<PyTypeObject>(callable);
      keepsOperands = plainInitializerOf(type) == nullptr;
      callee = recordCallee(keepsOperands ? plainCreatorOf(type) : plainInitializerOf(type));
      callee != nullptr ? recordClass(type, Target::kClass) : void();
    } else if (Py_TYPE(callable)->tp_basicsize == sizeof(Partial) &&
               Py_TYPE(callable) == program().builtins().partialClass()) {
      const auto* partial = as<Partial>(callable);
      callee = i_.opcode != CALL_FUNCTION_EX ? recordCallee(partial->function) : nullptr;
      if (callee != nullptr) {
        observe({Target::kPartial, callee->index});
        recordSpread(partial->arguments, partial->keywords, *callee);
      }
    } else {
      callee = recordCallee(_PyType_Lookup(Py_TYPE(callable), &_Py_ID(__call__)));
      callee != nullptr ? recordClass(Py_TYPE(callable), Target::kInstance) : void();
    }
    if (callee != nullptr) {
      recordOwnSpread(*callee);
      keepsOperands ? recordKeptOperands() : void();
    }
    return callee != nullptr;
  }

  bool recordBuiltinCall(PyObject* callable, bool hasSelf) const {
    std::optional<Builtin> builtin = program().builtins().identify(callable);
    std::array<PyObject*, Signature::kSize> arguments{operand(1)};
    if (!builtin && !hasSelf) {
      builtin = program().builtins().identifyBound(callable);
      arguments[0] = builtin ? PyCFunction_GET_SELF(callable) : nullptr;
      seeIf(builtin.has_value(), kSeenBoundBuiltin);
    }
    const int first = arguments[0] != nullptr ? 1 : 0;
    if (!builtin || first + i_.arg > Signature::kSize) {
      return false;
    }
    std::transform(operands_ + 2, operands_ + i_.consumed, &arguments[first], objectOf);
    const bool keepsArgument =
        builtin == Builtin::Append || builtin == Builtin::Insert || builtin == Builtin::Add;
    keepsArgument ? recordDrop(operands_[0]) : recordKeptOperands();
    recordArguments(*builtin, std::span(arguments).first(first + i_.arg));
    return true;
  }

  void recordArguments(Builtin builtin, std::span<PyObject* const> arguments) const {
    if (builtin == Builtin::Len && arguments.size() == 1 && kindOf(arguments[0]) == Kind::Other) {
      seeIf(true, kSeenLength);
      recordCallee(_PyType_Lookup(Py_TYPE(arguments[0]), &_Py_ID(__len__)));
      return recordClass(Py_TYPE(arguments[0]), Target::kInstance);
    }
    observe({Target::kBuiltin, static_cast<uint32_t>(builtin)});
    seeIf(isHardCall(builtin, arguments), kSeenHardCase);
    if (builtin == Builtin::GetAttr && arguments.size() > 1) {
      const int64_t found = peekAttribute(arguments[0], arguments[1], kPeekUnbound);
      seeIf(found > 0 && found % 2 != 0, kSeenBinding);
    }
    Signature kinds;
    for (int n = 0; n < std::ssize(arguments); ++n) {
      const bool isReceiver = n == 0 && builtin >= Builtin::Append && builtin <= Builtin::Add;
      kinds.set(n, isReceiver ? baseKindOf(Py_TYPE(arguments[n])) : kindOf(arguments[n]));
      seeIf(isReceiver && kinds[n] != kindOf(arguments[n]), kSeenSubclass);
    }
    observeTypes(kinds.key);
    if (builtin == Builtin::NewTuple && kinds[1] == Kind::Tuple) {
      seeResult(std::min<Py_ssize_t>(Py_SIZE(arguments[1]), 31));
    }
  }
};

}  // namespace

void recordCall(const Observer& observer) { CallRecorder(observer).recordCall(); }

}  // namespace tierup::python
