// What running native code must learn of at once, and CPython announces to no one: a tool that has
// only local events, a new recursion limit, and an assignment to `__class__`, to `__code__` or
// through `frame.f_locals`.
#pragma once

namespace tierup::python {

/// Puts the client in front of the C functions that do these.
void interceptUnannounced();
/// The same for `tracemalloc.stop`, if its module has been imported.
void interceptEndOfTracing();

}  // namespace tierup::python
