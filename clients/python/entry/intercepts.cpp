#include "clients/python/entry/intercepts.h"

#include "clients/python/entry/events.h"
#include "clients/python/entry/sleepers.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/frames.h"
#include "clients/python/runtime/methods.h"
#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

/// Any C function of at most three words, with one for its result. The ABI passes them alike.
using Function3 = intptr_t (*)(intptr_t, intptr_t, intptr_t);

/// Each `Identity` is one place that holds a function. A `Scope` lives for each of its calls in the
/// main interpreter.
template <int Identity, typename Scope, typename Pointer>
Pointer intercept(Pointer& place) {
  static Function3 stock = nullptr;
  const Function3 replacement = [](intptr_t first, intptr_t second, intptr_t third) {
    if (PyInterpreterState_Get() != mainInterpreter()) {
      return stock(first, second, third);
    }
    const Scope scope(reinterpret_cast<PyObject*>(first), reinterpret_cast<PyObject*>(second));
    return stock(first, second, third);
  };
  stock = reinterpret_cast<Function3>(reinterpret_cast<void*>(place));
  place = reinterpret_cast<Pointer>(reinterpret_cast<void*>(replacement));
  return place;
}

template <int Identity, typename Scope>
void interceptMethod(PyMethodDef& method) {
  PyCFunction function = method.ml_meth;
  replaceFunction(method, intercept<Identity, Scope>(function));
}

// NOLINTBEGIN(*-special-member-functions)

struct EndsEpoch {
  EndsEpoch(PyObject* /*self*/, PyObject* /*argument*/) {}
  ~EndsEpoch() { ++state.epoch; }
};

struct AsksId {
  AsksId(PyObject* /*self*/, PyObject* object) { noteIdOf(object); }
};

struct ChangesTools {
  ChangesTools(PyObject* /*self*/, PyObject* /*argument*/) {}
  ~ChangesTools() {
    onToolsChanged();
    wakeResting();
  }
};

struct MayTakeToolId : ChangesTools {
  MayTakeToolId(PyObject* self, PyObject* argument) : ChangesTools(self, argument) {
    giveUpToolId();
  }
};

/// CPython forgets a frame's `f_trace_opcodes` when a second tool comes to share an event, so the
/// client's events must be off before a tracer's are on.
struct SetsTracer : ChangesTools {
  SetsTracer(PyObject* self, PyObject* tracer) : ChangesTools(self, tracer) {
    if (tracer != Py_None) {
      setCounting(false);
    }
  }
};

/// A tool may make sure that no other has events on.
class HidesOwnEvents {
 public:
  HidesOwnEvents(PyObject* /*self*/, PyObject* /*argument*/) {
    for (uint8_t& tools : interpreter(&Interpreter::monitors).tools) {
      tools &= state.hasToolId ? ~(1U << kToolId) : ~0U;
    }
  }
  ~HidesOwnEvents() { interpreter(&Interpreter::monitors) = saved_; }

 private:
  _Py_GlobalMonitors saved_ = interpreter(&Interpreter::monitors);
};

/// For the class or the code at this offset. CPython's function watchers would also hear of each
/// closure that is made or freed.
template <size_t Offset>
struct Replaces {
  Replaces(PyObject* self, PyObject* value) {
    distrust(fieldAt(self, Offset));
    // The assignment that is under way may yet replace this one's value.
    if (state.openAssignments++ != 0) {
      distrust(value);
    }
  }
  ~Replaces() { --state.openAssignments; }

  static void distrust(PyObject* object) {
    if (state.functions == nullptr || object == nullptr) {
      return;
    }
    if (PyCode_Check(object)) {
      program().noteReplacement(as<PyCodeObject>(object));
    } else if (PyType_Check(object)) {
      program().classes().destabilize(as<PyTypeObject>(object));
    }
  }
};

/// A thread with a small stack has all of it for C, as in stock, besides native code's share.
class StartsThread {
 public:
  StartsThread(PyObject* /*self*/, PyObject* /*argument*/) {
    // An audit hook may let another thread in, which starts one too.
    if (open_++ == 0) {
      asked_ = std::exchange(size(), enlarged(size()));
    }
  }
  ~StartsThread() {
    if (--open_ == 0 && size() == enlarged(asked_)) {
      size() = asked_;
    }
  }

 private:
  static size_t& size() { return interpreter(&Interpreter::threads).stacksize; }
  static size_t enlarged(size_t bytes) { return bytes + (bytes >> (kStackShareShift - 1)); }

  static inline int open_ = 0;
  static inline size_t asked_ = 0;
};

// NOLINTEND(*-special-member-functions)

PyMethodDef& functionOf(PyObject* module, std::string_view name) {
  return methodNamed(PyModule_GetDef(module)->m_methods, name);
}

/// Null if the program has not imported it, or has put another in its place.
PyObject* importedModuleOfC(const char* name) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  const PyModuleDef* definition =
      module != nullptr && PyModule_CheckExact(module) ? PyModule_GetDef(module) : nullptr;
  return definition != nullptr && std::string_view(definition->m_name) == name ? module : nullptr;
}

setter& setterOf(PyTypeObject& type, const char* name) {
  return as<PyGetSetDescrObject>(PyDict_GetItemString(_PyType_GetDict(&type), name))->d_getset->set;
}

}  // namespace

void interceptEndOfTracing() {
  static bool isDone = false;
  if (PyObject* module = isDone ? nullptr : importedModuleOfC("_tracemalloc")) {
    isDone = true;
    interceptMethod<13, ChangesTools>(functionOf(module, "stop"));
  }
}

void interceptUnannounced() {
  PyObject* monitoring = PySys_GetObject("monitoring");
  interceptMethod<0, MayTakeToolId>(functionOf(monitoring, "use_tool_id"));
  interceptMethod<16, MayTakeToolId>(functionOf(monitoring, "register_callback"));
  interceptMethod<17, MayTakeToolId>(functionOf(monitoring, "get_local_events"));
  interceptMethod<1, ChangesTools>(functionOf(monitoring, "free_tool_id"));
  interceptMethod<2, HidesOwnEvents>(functionOf(monitoring, "get_events"));
  interceptMethod<3, HidesOwnEvents>(functionOf(monitoring, "_all_events"));
  PyObject* system = PyImport_AddModule("sys");
  interceptMethod<4, EndsEpoch>(functionOf(system, "setrecursionlimit"));
  interceptMethod<5, SetsTracer>(functionOf(system, "settrace"));
  interceptMethod<6, SetsTracer>(functionOf(system, "setprofile"));
  interceptMethod<7, SetsTracer>(functionOf(system, "_settraceallthreads"));
  interceptMethod<8, SetsTracer>(functionOf(system, "_setprofileallthreads"));
  interceptMethod<18, AsksId>(builtinNamed("id"));
  if (PyObject* threads = importedModuleOfC("_thread")) {
    interceptMethod<19, StartsThread>(functionOf(threads, "start_joinable_thread"));
    // These two are one function, and stay equal.
    interceptMethod<20, StartsThread>(functionOf(threads, "start_new_thread"));
    interceptMethod<20, StartsThread>(functionOf(threads, "start_new"));
  }
  PyTypeObject& proxy = PyFrameLocalsProxy_Type;
  interceptMethod<9, EndsEpoch>(methodNamed(proxy.tp_methods, "update"));
  interceptMethod<10, EndsEpoch>(methodNamed(proxy.tp_methods, "setdefault"));
  updateWrapper(proxy, "__setitem__",
                intercept<11, EndsEpoch>(proxy.tp_as_mapping->mp_ass_subscript));
  updateWrapper(proxy, "__ior__", intercept<12, EndsEpoch>(proxy.tp_as_number->nb_inplace_or));
  intercept<14, Replaces<offsetof(PyObject, ob_type)>>(setterOf(PyBaseObject_Type, "__class__"));
  intercept<15, Replaces<offsetof(PyFunctionObject, func_code)>>(
      setterOf(PyFunction_Type, "__code__"));
}

}  // namespace tierup::python
