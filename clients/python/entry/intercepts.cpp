#include "clients/python/entry/intercepts.h"

#include <bit>

#include "clients/python/entry/events.h"
#include "clients/python/runtime/methods.h"

namespace tierup::python {
namespace {

/// Any C function of at most three words, with one for its result. The ABI passes them alike.
using Function3 = intptr_t (*)(intptr_t, intptr_t, intptr_t);

/// Each `Identity` is one place that holds a function, and `After` runs after each of its calls.
template <int Identity, void (*After)(), typename Pointer>
Pointer intercept(Pointer& place) {
  static Function3 stock = nullptr;
  const Function3 replacement = [](intptr_t first, intptr_t second, intptr_t third) {
    const intptr_t result = stock(first, second, third);
    if (PyInterpreterState_Get() == &interpreter()) {
      After();
    }
    return result;
  };
  stock = std::bit_cast<Function3>(std::exchange(place, std::bit_cast<Pointer>(replacement)));
  return place;
}

void endEpoch() { ++state.epoch; }

/// A special method's wrapper has its own copy of the slot.
template <typename Pointer>
void updateWrapper(PyTypeObject& type, const char* name, Pointer slot) {
  PyObject* wrapper = PyDict_GetItemString(_PyType_GetDict(&type), name);
  as<PyWrapperDescrObject>(wrapper)->d_wrapped = reinterpret_cast<void*>(slot);
}

}  // namespace

void interceptUnannounced() {
  PyMethodDef* monitoring = PyModule_GetDef(PySys_GetObject("monitoring"))->m_methods;
  intercept<0, onToolsChanged>(methodNamed(monitoring, "use_tool_id").ml_meth);
  intercept<1, onToolsChanged>(methodNamed(monitoring, "free_tool_id").ml_meth);
  PyMethodDef* system = PyModule_GetDef(PyImport_AddModule("sys"))->m_methods;
  intercept<6, endEpoch>(methodNamed(system, "setrecursionlimit").ml_meth);
  PyTypeObject& proxy = PyFrameLocalsProxy_Type;
  intercept<2, endEpoch>(methodNamed(proxy.tp_methods, "update").ml_meth);
  intercept<3, endEpoch>(methodNamed(proxy.tp_methods, "setdefault").ml_meth);
  updateWrapper(proxy, "__setitem__",
                intercept<4, endEpoch>(proxy.tp_as_mapping->mp_ass_subscript));
  updateWrapper(proxy, "__ior__", intercept<5, endEpoch>(proxy.tp_as_number->nb_inplace_or));
}

}  // namespace tierup::python
