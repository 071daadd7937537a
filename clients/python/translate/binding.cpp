#include "clients/python/translate/binding.h"

#include <numeric>

#include "clients/python/translate/instructions.h"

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

}  // namespace

std::optional<ArgumentPlan> planArguments(const Tracelet& t, const Function* callee, int count) {
  PyObject* keywords = t.function.keywordsOf(t.pc());
  if (callee == nullptr || callee->globals == nullptr || callee->isGenerator ||
      callee->parameters > kMostParameters || count > kMostParameters ||
      (keywords == nullptr && t.i().opcode == CALL_KW)) {
    return std::nullopt;
  }
  const PyCodeObject* code = callee->code;
  const int named = code->co_argcount + code->co_kwonlyargcount;
  ArgumentPlan plan{std::vector(named, ArgumentPlan::kDefault),
                    count - (keywords != nullptr ? static_cast<int>(Py_SIZE(keywords)) : 0)};
  if (plan.positional > code->co_argcount && (code->co_flags & CO_VARARGS) == 0) {
    return std::nullopt;
  }
  std::iota(plan.sources.begin(),
            plan.sources.begin() + std::min(plan.positional, code->co_argcount), 0);
  const std::span names(_PyTuple_ITEMS(code->co_localsplusnames), named);
  for (int n = plan.positional; n < count; ++n) {
    const auto found = std::find(names.begin() + code->co_posonlyargcount, names.end(),
                                 PyTuple_GET_ITEM(keywords, n - plan.positional));
    if (found == names.end() ||
        std::exchange(plan.sources[found - names.begin()], n) != ArgumentPlan::kDefault) {
      return std::nullopt;
    }
  }
  return plan;
}

CheckedCall::CheckedCall(Tracelet& t, Val function, Function& callee, ArgumentPlan plan)
    : t_(t), callee_(callee), plan_(std::move(plan)) {
  checkFunction(t, function, callee);
  for (int n = 0; n < std::ssize(plan_.sources); ++n) {
    defaults_.push_back(plan_.sources[n] == ArgumentPlan::kDefault
                            ? defaultOf(t, function, callee.code, n)
                            : Val());
  }
}

Operands CheckedCall::bind(const Operands& arguments, bool areHeldBriefly) {
  Operands parameters(callee_.parameters, t_.null());
  if ((callee_.code->co_flags & CO_VARARGS) != 0) {
    const int named = std::min(callee_.code->co_argcount, plan_.positional);
    parameters[plan_.sources.size()] =
        buildTuple(t_, {arguments.begin() + named, arguments.begin() + plan_.positional});
  }
  for (size_t n = 0; n < plan_.sources.size(); ++n) {
    const int source = plan_.sources[n];
    if (source == ArgumentPlan::kDefault) {
      parameters[n] = t_.retained(defaults_[n]);
    } else {
      parameters[n] = areHeldBriefly ? t_.owned(t_.steal(arguments[source])) : arguments[source];
    }
  }
  return parameters;
}

}  // namespace tierup::python
