#include "clients/python/runtime/function.h"

#include <bit>

#include "clients/python/vm/origin.h"
#include "clients/sdk/translation.h"

namespace tierup::python {
namespace {

/// Whether the code makes a generator just if its flags say so, and in a way that is known.
bool hasUsualStart(const Function& function) {
  return function.isGenerator == (function.start.preamble != Preamble::Unknown);
}

int parametersOf(const PyCodeObject* code) {
  return code->co_argcount + code->co_kwonlyargcount +
         std::popcount(static_cast<unsigned>(code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)));
}

}  // namespace

uint64_t fingerprintOf(PyCodeObject* code, std::string_view path) {
  PyObject* bytes = withoutError(PyCode_GetCode(code));
  const uint64_t fingerprint = sdk::fingerprintOf(
      {bytes != nullptr ? std::string_view(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)) : "",
       path, std::to_string(code->co_firstlineno) + ' ' + std::to_string(code->co_nlocalsplus)});
  Py_XDECREF(bytes);
  return fingerprint;
}

Function::Function(tierup_vm* owner, PyFunctionObject* first, PyCodeObject* codeObject,
                   bool hasGlobalNames)
    : code(codeObject),
      globals(first->func_globals),
      builtins(first->func_builtins),
      namesAreGlobals(hasGlobalNames),
      isGenerator((code->co_flags & kGeneratorFlags) != 0),
      start(startOfGenerator(code)),
      locals(code->co_nlocalsplus),
      parameters(parametersOf(code)),
      index(state.functions->size()),
      bytecode(code),
      assignsFirstParameter(parameters > 0 && bytecode.assigns(0)),
      position(tierup_symbol_new(owner, reinterpret_cast<uintptr_t>(_PyCode_CODE(code)))),
      path(publicPathOf(first, code)),
      fingerprint(fingerprintOf(code, path)),
      divisors(owner),
      vm_(owner) {
  isCallable = (code->co_flags & CO_OPTIMIZED) != 0 && hasUsualStart(*this);
  state.functions->push_back(nullptr);
  handle = tierup_function_new(owner, this, bytecode.size(), 0, &entry);
  state.functions->back() = this;
  spareWordOf(code) = index;
}

Function::~Function() {
  tierup_function_free(handle);
  tierup_symbol_kill(vm_, position);
  divisors.release();
}

int64_t Function::interpretedEntry(void*, void*, void*) { return stoppedAt(Stage::Entry); }

}  // namespace tierup::python
