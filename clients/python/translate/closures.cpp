// New functions. One that is only called, and inlined, is never made.
#include "clients/python/translate/instructions.h"

namespace tierup::python {

using namespace field;

void translateMakeFunction(Tracelet& t) {
  const Function& own = t.function;
  PyObject* code = t.operand(0).constant;
  const std::optional<Binding> module =
      program().namespaces().assume(own.globals, &_Py_ID(__name__));
  const std::optional<Binding> builtins =
      program().namespaces().assume(own.globals, &_Py_ID(__builtins__));
  PyObject* named = builtins ? builtins->value : nullptr;
  if (code == nullptr || !module || named == nullptr ||
      (PyModule_Check(named) ? _PyModule_GetDict(named) : named) != own.builtins) {
    return translateGenerically(t);
  }
  translateBy(t, [&] {
    t.assume(module->symbol);
    t.assume(builtins->symbol);
    t.check(equal(
        t.load(kFunctionWatchers, t.addressOf(&interpreter(&Interpreter::active_func_watchers))),
        0));
    const Val function =
        t.allocate(Helper::NewFunction, &PyFunction_Type,
                   {t.addressOf(code), t.addressOf(own.globals), t.addressOf(own.builtins),
                    module->value != nullptr ? t.addressOf(module->value) : t.integer(0)});
    t.known(kFunctionCode, function, t.addressOf(code));
    t.known(kLastingCode, function, t.addressOf(code));
    t.known(kFunctionGlobals, function, t.addressOf(own.globals));
    t.known(kFunctionBuiltins, function, t.addressOf(own.builtins));
    // It may be routed, which is all one to `checkFunction`.
    t.known(kFunctionCall, function, external(t, Helper::StockCall));
    t.finish({t.owned(function)});
  });
}

void translateFunctionAttribute(Tracelet& t) {
  if (t.i().arg != MAKE_FUNCTION_CLOSURE) {
    return translateGenerically(t);
  }
  t.fill(kFunctionClosure, t.pointerOf(t.operand(1)), t.operand(0));
  t.finish({t.operand(1)}, {});
}

}  // namespace tierup::python
