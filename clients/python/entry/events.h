// The client as a tool of sys.monitoring: which events come, and where.
#pragma once

#include "clients/python/runtime/function.h"

namespace tierup::python {

/// False if sys.monitoring lacks something.
bool findMonitoring();
/// Leaves no trace of the client under its id, so that the program may use that too.
void giveUpToolId();
/// Has this C function called for an event, with nothing in between.
bool listen(int event, vectorcallfunc callback);
/// Turns the events that count calls and loops on or off, for all code. They stay off while
/// there is another tool.
void setCounting(bool isOn);
/// Turns the event for each instruction on or off, for one function. It runs no Python code.
void setStepping(Function& function, bool isOn);

/// What a callback gives so that its event does not come again at this place.
PyObject* silence();

/// Spares new code that could never be entered, such as most class bodies, its instrumentation.
void exemptIfNeverEntered(PyCodeObject* code);

/// For when a tool of sys.monitoring has come or gone. With none left, the client takes its id.
void onToolsChanged();

}  // namespace tierup::python
