#include "clients/python/profile/program.h"

#include <span>

#include "clients/python/runtime/frames.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::python {
namespace {

/// About what a warm function takes, with its code.
size_t bytesOf(const Function& function) { return 4096 + (size_t{272} * function.bytecode.size()); }

/// Calls `visit` with the function of each frame that the threads have. False if native code is
/// running in others too: those of a parked greenlet, or one that has just been unlinked.
template <typename Visit>
bool visitRunning(const Visit& visit) {
  int entries = 0;
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(mainInterpreter()); thread != nullptr;
       thread = PyThreadState_Next(thread)) {
    for (PyFrame* frame = thread->current_frame; frame != nullptr; frame = frame->previous) {
      if (frame->owner >= FRAME_OWNED_BY_INTERPRETER) {
        continue;
      }
      entries += frame->return_offset == kEntered || frame->return_offset == kLent ? 1 : 0;
      if (const Function* function = Function::of(_PyFrame_GetCode(frame))) {
        visit(*function);
      }
    }
  }
  return entries >= state.openEntries;
}

}  // namespace

Program::Program(tierup_vm* vm) : vm_(vm), namespaces_(vm), classes_(vm) {
  if (PyCode_AddWatcher(onCodeEvent) < 0) {
    PyErr_Clear();
    throw std::bad_alloc();
  }
  instance_ = this;
  state.functions = &functions_;
}

Function* Program::warm(PyFunctionObject* closure, PyCodeObject* code, PyObject* locals) {
  if (Function* function = Function::of(code)) {
    return function;
  }
  if (!Function::fits(code) || !PyDict_CheckExact(closure->func_globals) ||
      !PyDict_CheckExact(closure->func_builtins)) {
    return nullptr;
  }
  try {
    namespaces_.watch(closure->func_globals);
    namespaces_.watch(closure->func_builtins);
    auto* function = new Function(vm_, closure, code, locals == closure->func_globals);
    bytes_ += bytesOf(*function);
    return function;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Function* Program::warmCallee(PyObject* callable) {
  if (callable == nullptr || !PyFunction_Check(callable)) {
    return nullptr;
  }
  auto* closure = as<PyFunctionObject>(callable);
  auto* code = as<PyCodeObject>(closure->func_code);
  // Each callee would bring its own, without end.
  const bool isWanted = Function::of(code) == nullptr && (excess() < 1 || tierup_is_eager());
  if (const Function* made = isWanted ? warm(closure, code, nullptr) : nullptr) {
    // It has yet to earn code of its own.
    for (tierup_site& site : std::span(made->handle->sites, made->bytecode.size())) {
      site.countdown = tierup_warmup(kWarmup) / 2;
    }
  }
  return Function::behind(callable);
}

int Program::excess() const {
  constexpr size_t kAllowance = size_t{5} << 20U;
  // The heap of small objects is at most about two thirds of a process.
  constexpr size_t kHeapParts = 7;
  const size_t limit = kAllowance + (peakOfSmallObjects() / kHeapParts);
  return static_cast<int>(64 * bytes_ / limit) - 64;
}

int Program::onCodeEvent(PyCodeEvent event, PyCodeObject* code) {
  if (Function* function = event == PY_CODE_EVENT_DESTROY ? Function::of(code) : nullptr) {
    program().retire(*function);
  }
  return 0;
}

void Program::retire(Function& function) {
  constexpr size_t kBatch = 16;
  functions_[function.index] = nullptr;
  bytes_ -= bytesOf(function);
  function.globals = function.builtins = nullptr;
  // Its callers go with these. Its own code is not invalidated, but freed with it.
  forgetAddress(function.code);
  forgetAddress(&function);
  retired_.emplace_back(&function);
  if (retired_.size() % kBatch == 0 && visitRunning([](const Function&) {})) {
    retired_.clear();
  }
}

void Program::listRunning() {
  const auto mark = [](const Function& function) { tierup_function_running(function.handle); };
  if (visitRunning(mark)) {
    return;
  }
  for (const Function* function : functions_) {
    if (function != nullptr) {
      mark(*function);
    }
  }
  for (const std::unique_ptr<Function>& function : retired_) {
    mark(*function);
  }
}

uint32_t Program::symbolOf(const void* address) {
  uint32_t& symbol = addresses_[address];
  if (symbol == 0) {
    symbol = tierup_symbol_new(vm_, reinterpret_cast<uintptr_t>(address));
  }
  return symbol;
}

void Program::forgetAddress(const void* address) {
  if (const auto node = addresses_.extract(address)) {
    tierup_symbol_kill_because(vm_, node.mapped(), "an object that the code refers to was freed",
                               nullptr);
  }
}

void Program::noteReplacement(PyCodeObject* code) {
  Function* function = Function::of(code);
  if (function == nullptr || std::exchange(function->wasReplaced, true)) {
    return;
  }
  if (const auto node = addresses_.extract(code)) {
    tierup_symbol_kill_because(vm_, node.mapped(), "a function's __code__ was assigned", nullptr);
  }
}

uint32_t Program::wordOf(uint64_t value) {
  uint32_t& symbol = words_[value];
  if (symbol == 0) {
    symbol = tierup_symbol_new(vm_, value);
  }
  return symbol;
}

}  // namespace tierup::python
