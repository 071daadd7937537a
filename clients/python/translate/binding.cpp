#include "clients/python/translate/binding.h"

#include <numeric>

#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"
#include "clients/python/translate/named_dicts.h"

namespace tierup::python {
namespace {

using namespace field;

Val defaultOf(Tracelet& t, Val function, const PyCodeObject* code, int parameter) {
  if (parameter >= code->co_argcount) {
    const Val found = t.call(Helper::DictGet,
                             {t.nonNull(t.load(kFunctionKeywordDefaults, function)),
                              t.addressOf(PyTuple_GET_ITEM(code->co_localsplusnames, parameter))});
    t.check(less(t.integer(0), found));
    return found;
  }
  const Val defaults = t.nonNull(t.load(kFunctionDefaults, function));
  const Val index = t.load(kFixedSize, defaults) - (code->co_argcount - parameter);
  t.check(!less(index, 0));
  return itemOf(t, defaults, Kind::Tuple, index);
}

/// The parameters, which have references of their own, and the tuple of what is in transit.
std::pair<Operands, std::optional<Operand>> bindAsC(Tracelet& t, CheckedCall& call,
                                                    Arguments arguments) {
  for (Operands* operands : {&arguments.values, &arguments.inTransit}) {
    std::ranges::transform(*operands, operands->begin(),
                           [&](const Operand& each) { return t.lent(each); });
  }
  arguments.areHeldBriefly = true;
  if (arguments.inTransit.empty()) {
    return {call.bind(arguments), std::nullopt};
  }
  const Val tuple = allocateTuple(t, std::ssize(arguments.inTransit));
  t.storeAll(kTupleItem, sizeof(PyObject*), tuple, arguments.inTransit);
  // If there is no memory for a parameter, the exit loses the tuple, and so only its counts.
  const Operand held = finishTuple(t, tuple, arguments.inTransit);
  return {call.bind(arguments), held};
}

}  // namespace

std::optional<ArgumentPlan> planArguments(Function* callee, const ArgumentShape& shape) {
  // A generator's cells are made by way of instructions with no prefix.
  if (callee == nullptr || callee->globals == nullptr || callee->parameters > kMostParameters ||
      shape.positional > kMostParameters || (callee->isGenerator && callee->locals > UINT8_MAX) ||
      callee->start.preamble == Preamble::IteratesAsynchronously) {
    return std::nullopt;
  }
  const PyCodeObject* code = callee->code;
  const int named = code->co_argcount + code->co_kwonlyargcount;
  ArgumentPlan plan{callee, shape.positional, std::vector(named, ArgumentPlan::kDefault), {}};
  if (plan.positional > code->co_argcount && (code->co_flags & CO_VARARGS) == 0) {
    return std::nullopt;
  }
  std::iota(plan.sources.begin(),
            plan.sources.begin() + std::min(plan.positional, code->co_argcount), 0);
  const auto names = namedParametersOf(code);
  for (int n = plan.positional; PyObject* name : shape.names) {
    const auto found = std::find(names.begin() + code->co_posonlyargcount, names.end(), name);
    if (name != nullptr && (!PyUnicode_CheckExact(name) || PyUnicode_CHECK_INTERNED(name) == 0)) {
      return std::nullopt;
    }
    if (found == names.end()) {
      plan.extras.push_back(n++);
    } else if (std::exchange(plan.sources[found - names.begin()], n++) != ArgumentPlan::kDefault) {
      return std::nullopt;
    }
  }
  const size_t room = (code->co_flags & CO_VARKEYWORDS) != 0 ? Spread::kMostNames : 0;
  return plan.extras.size() <= room ? std::optional(plan) : std::nullopt;
}

CheckedCall::CheckedCall(Tracelet& t, Val function, ArgumentPlan plan)
    : t_(t), plan_(std::move(plan)) {
  checkFunction(t, function, *plan_.callee);
  for (int n = 0; n < std::ssize(plan_.sources); ++n) {
    defaults_.push_back(plan_.sources[n] == ArgumentPlan::kDefault
                            ? defaultOf(t, function, plan_.callee->code, n)
                            : Val());
  }
}

Operands CheckedCall::bind(const Arguments& arguments) {
  const PyCodeObject* code = plan_.callee->code;
  const Operands& values = arguments.values;
  Operands parameters(plan_.callee->parameters, t_.null());
  std::vector<Val> keys;
  Operands extras;
  for (const int source : plan_.extras) {
    keys.push_back(arguments.keys[source - plan_.positional]);
    extras.push_back(values[source]);
  }
  // If there is no memory for the tuple, the exit loses only a dictionary with no values.
  std::optional<NamedDict> named;
  if ((code->co_flags & CO_VARKEYWORDS) != 0) {
    named = NamedDict::allocate(t_, keys);
  }
  Operands rest;
  std::optional<Val> tuple;
  if ((code->co_flags & CO_VARARGS) != 0) {
    rest.assign(values.begin() + std::min(code->co_argcount, plan_.positional),
                values.begin() + plan_.positional);
    tuple = allocateTuple(t_, std::ssize(rest));
    t_.storeAll(kTupleItem, sizeof(PyObject*), *tuple, rest);
  }
  if (named) {
    parameters.back() = named->fill(extras);
  }
  if (tuple) {
    parameters[plan_.sources.size()] = finishTuple(t_, *tuple, rest);
  }
  for (size_t n = 0; n < plan_.sources.size(); ++n) {
    const int source = plan_.sources[n];
    if (source == ArgumentPlan::kDefault) {
      parameters[n] = t_.retained(defaults_[n]);
    } else {
      parameters[n] =
          arguments.areHeldBriefly ? t_.owned(t_.steal(values[source])) : values[source];
    }
  }
  return parameters;
}

Operand callKeepingOperands(Tracelet& t, Val function, const ArgumentPlan& plan,
                            const Arguments& arguments) {
  CheckedCall call(t, function, plan);
  const auto [parameters, inTransit] = bindAsC(t, call, arguments);
  if (inTransit) {
    t.set(t.operandSlot(1), *inTransit);
  }
  int kept = t.i().consumed;
  if (arguments.heldAbove) {
    t.set(t.operandSlot(kept++), t.retained(*arguments.heldAbove));
  }
  return invoke(t, *plan.callee, t.retained(function), parameters, kept);
}

void initializeKeepingOperands(Tracelet& t, CheckedCall& call, PyObject* function,
                               const Arguments& arguments) {
  const Operand type = t.operand(0);
  const auto [parameters, inTransit] = bindAsC(t, call, arguments);
  t.set(t.operandSlot(0), inTransit ? *inTransit : t.immortal(allocateTuple(t, 0)));
  t.set(t.operandSlot(1), arguments.values[0]);
  // The instance has its class.
  const Operand result =
      invoke(t, call.callee(), t.constant(function), parameters, t.i().consumed, {type});
  t.guard(t.is(result, Py_None), ExitKind::Interrupt);
  Operands released = t.operands(2);
  released.push_back(t.operand(0));
  t.finish({t.operand(1)}, {released.rbegin(), released.rend()});
}

}  // namespace tierup::python
