// Counts the interpreter's calls and loops through sys.monitoring, and takes hot frames over.
#pragma once

namespace tierup::python {

/// Does nothing if TIERUP_MODE is off. If the interpreter cannot be a client, says why in one line.
void enable();
/// Also frees the objects that the JIT kept for itself.
void disable();

}  // namespace tierup::python
