// What the client has learned of the running program, and the symbols by which code refers to it.
#pragma once

#include <memory>
#include <unordered_map>

#include "clients/python/profile/builtins.h"
#include "clients/python/profile/classes.h"
#include "clients/python/profile/namespaces.h"
#include "clients/python/runtime/function.h"

namespace tierup::python {

class Program {
 public:
  /// There is one, which CPython's watchers find through `program()`. It outlives the interpreter,
  /// whose last code objects are freed very late. Throws std::bad_alloc if it can have no watcher.
  explicit Program(tierup_vm* vm);

  [[nodiscard]] tierup_vm* vm() const { return vm_; }
  Namespaces& namespaces() { return namespaces_; }
  Classes& classes() { return classes_; }
  Builtins& builtins() { return builtins_; }

  /// Makes a function's code warm. Null if it cannot be.
  Function* warm(PyFunctionObject* closure, PyCodeObject* code, PyObject* locals);
  /// The same for a Python function that is called; null for anything else.
  Function* warmCallee(PyObject* callable);
  /// By how many 64ths the warm functions, with their code, exceed the memory that the client may
  /// add. Negative while there is room.
  [[nodiscard]] int excess() const;
  /// Tells the SDK of each function whose native code may be on a stack.
  void listRunning();

  /// The symbol for an address. It keeps nothing alive: code must guard, or assume, whatever does.
  uint32_t symbolOf(const void* address);
  /// Invalidates the code that tells an object by its address, before another can get it.
  void forgetAddress(const void* address);
  /// Invalidates the code that expects a function to keep this code.
  void noteReplacement(PyCodeObject* code);
  /// The symbol for a number that differs between processes.
  uint32_t wordOf(uint64_t value);

  static Program& instance() { return *instance_; }

 private:
  static int onCodeEvent(PyCodeEvent event, PyCodeObject* code);
  void retire(Function& function);

  static inline Program* instance_ = nullptr;
  tierup_vm* vm_;
  std::vector<Function*> functions_{nullptr};
  /// Their code is gone, but native code of theirs may still be returning.
  std::vector<std::unique_ptr<Function>> retired_;
  /// Of all that are warm.
  size_t bytes_ = 0;
  Namespaces namespaces_;
  Classes classes_;
  Builtins builtins_;
  std::unordered_map<const void*, uint32_t> addresses_;
  std::unordered_map<uint64_t, uint32_t> words_;
};

inline Program& program() { return Program::instance(); }

}  // namespace tierup::python
