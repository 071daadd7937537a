#include "clients/python/entry/intercepts.h"

#include "clients/python/entry/events.h"
#include "clients/python/runtime/methods.h"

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
    if (PyInterpreterState_Get() != &interpreter()) {
      return stock(first, second, third);
    }
    const Scope scope;
    return stock(first, second, third);
  };
  stock = reinterpret_cast<Function3>(reinterpret_cast<void*>(place));
  place = reinterpret_cast<Pointer>(reinterpret_cast<void*>(replacement));
  return place;
}

// NOLINTBEGIN(*-special-member-functions)

struct EndsEpoch {
  ~EndsEpoch() { ++state.epoch; }
};

struct ChangesTools {
  ~ChangesTools() { onToolsChanged(); }
};

/// A tool may make sure that no other has events on.
class HidesOwnEvents {
 public:
  HidesOwnEvents() {
    for (uint8_t& tools : interpreter().monitors.tools) {
      tools &= ~(1U << kToolId);
    }
  }
  ~HidesOwnEvents() { interpreter().monitors = saved_; }

 private:
  _Py_GlobalMonitors saved_ = interpreter().monitors;
};

// NOLINTEND(*-special-member-functions)

PyCFunction& functionOf(PyObject* module, std::string_view name) {
  return methodNamed(PyModule_GetDef(module)->m_methods, name).ml_meth;
}

/// A special method's wrapper has its own copy of the slot.
template <typename Pointer>
void updateWrapper(PyTypeObject& type, const char* name, Pointer slot) {
  PyObject* wrapper = PyDict_GetItemString(_PyType_GetDict(&type), name);
  as<PyWrapperDescrObject>(wrapper)->d_wrapped = reinterpret_cast<void*>(slot);
}

}  // namespace

void interceptUnannounced() {
  PyObject* monitoring = PySys_GetObject("monitoring");
  intercept<0, ChangesTools>(functionOf(monitoring, "use_tool_id"));
  intercept<1, ChangesTools>(functionOf(monitoring, "free_tool_id"));
  intercept<2, HidesOwnEvents>(functionOf(monitoring, "get_events"));
  intercept<3, HidesOwnEvents>(functionOf(monitoring, "_all_events"));
  intercept<4, EndsEpoch>(functionOf(PyImport_AddModule("sys"), "setrecursionlimit"));
  PyTypeObject& proxy = PyFrameLocalsProxy_Type;
  intercept<5, EndsEpoch>(methodNamed(proxy.tp_methods, "update").ml_meth);
  intercept<6, EndsEpoch>(methodNamed(proxy.tp_methods, "setdefault").ml_meth);
  updateWrapper(proxy, "__setitem__",
                intercept<7, EndsEpoch>(proxy.tp_as_mapping->mp_ass_subscript));
  updateWrapper(proxy, "__ior__", intercept<8, EndsEpoch>(proxy.tp_as_number->nb_inplace_or));
}

}  // namespace tierup::python
