#include "clients/python/function.h"

#include <memory>
#include <new>

#include "clients/python/jit.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/objects.h"
#include "clients/sdk/translation.h"

namespace tierup::python {
namespace {

std::vector<Point> pointsOf(Function* function, const Bytecode& bytecode) {
  std::vector<Point> points;
  points.reserve(bytecode.size());
  for (int pc = 0; pc < bytecode.size(); ++pc) {
    points.push_back({function, pc, bytecode[pc].unit});
  }
  return points;
}

/// Whether a generator's code makes nothing but cells before it makes the generator.
bool hasUsualStart(const PyCodeObject* code, const Bytecode& bytecode) {
  int pc = 0;
  while (bytecode[pc].opcode == MAKE_CELL || bytecode[pc].opcode == COPY_FREE_VARS) {
    ++pc;
  }
  return (bytecode[pc].opcode == RETURN_GENERATOR) == ((code->co_flags & kGeneratorFlags) != 0);
}

int parametersOf(const PyCodeObject* code) {
  return code->co_argcount + code->co_kwonlyargcount +
         std::popcount(static_cast<unsigned>(code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)));
}

}  // namespace

uint64_t fingerprintOf(PyCodeObject* code) {
  PyObject* bytes = withoutError(PyCode_GetCode(code));
  const uint64_t fingerprint = sdk::fingerprintOf(
      {bytes != nullptr ? std::string_view(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)) : "",
       textOf(code->co_filename), textOf(code->co_qualname),
       std::to_string(code->co_firstlineno) + ' ' + std::to_string(code->co_nlocalsplus)});
  Py_XDECREF(bytes);
  return fingerprint;
}

Function::Function(PyFunctionObject* first, PyCodeObject* codeObject, bool hasGlobalNames)
    : entry(resumeInDriver),
      code(codeObject),
      locals(code->co_nlocalsplus),
      bytecode(code),
      points(pointsOf(this, bytecode)),
      index(all.size()),
      globals(first->func_globals),
      builtins(first->func_builtins),
      namesAreGlobals(hasGlobalNames),
      isCallable((code->co_flags & CO_OPTIMIZED) != 0 && hasUsualStart(code, bytecode)),
      isGenerator((code->co_flags & kGeneratorFlags) != 0),
      parameters(parametersOf(code)),
      position(tierup_symbol_new(jit().vm(), reinterpret_cast<uintptr_t>(points.data()))),
      fingerprint(fingerprintOf(code)),
      path(std::string(textOf(first->func_module))
               .append("\n")
               .append(textOf(first->func_qualname))),
      localKinds(locals) {
  for (int local = 0; local < locals; ++local) {
    if (bytecode.isNumeric(local)) {
      numericLocals.push_back(local);
    }
    if (isGenerator && bytecode.isFixed(local)) {
      fixedLocals.push_back(local);
    }
  }
  jit().namespaces().watch(globals);
  jit().namespaces().watch(builtins);
  all.push_back(nullptr);
  handle = tierup_function_new(jit().vm(), this, bytecode.size(), 0, &entry);
  all.back() = this;
  if (isGenerator) {
    routeGenerators();
  }
}

Function::~Function() {
  all[index] = nullptr;
  tierup_function_free(handle);
  tierup_symbol_kill(jit().vm(), position);
  jit().forgetAddress(code);
  jit().forgetAddress(this);
}

uint64_t Function::entries() const {
  uint64_t count = isGenerator ? 0 : profile(bytecode.firstPc()).count;
  for (int pc = 0; isGenerator && pc < bytecode.size(); ++pc) {
    count += bytecode[pc].isResumption ? profile(pc).count : 0;
  }
  return count;
}

Function* Function::warm(PyFunctionObject* closure, PyCodeObject* code, PyObject* locals) {
  if (Function* function = of(code)) {
    return function;
  }
  if (code->co_nlocalsplus + code->co_stacksize > kMostSlots ||
      !PyDict_CheckExact(closure->func_globals) || !PyDict_CheckExact(closure->func_builtins)) {
    return nullptr;
  }
  try {
    auto function = std::make_unique<Function>(closure, code, locals == closure->func_globals);
    if (PyUnstable_Code_SetExtra(as(code), extraIndex, function.get()) == 0) {
      return function.release();
    }
    PyErr_Clear();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays interpreted
  }
  return nullptr;
}

}  // namespace tierup::python
