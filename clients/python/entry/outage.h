// Which sites stay counted while no reply can come.
//
// Counting a quick loop doubles its time. But with no thread and no signal, only a counted event
// can notice that the daemon is back, so whatever may go on for long must keep one.
#pragma once

#include "clients/python/runtime/function.h"

namespace tierup::python {

/// For a site of the frame that has just been told to wait. `jumps` are those of all counted loops
/// so far. Throws std::bad_alloc.
bool mayRestInOutage(const PyFrame* frame, Function& function, int site, uint64_t jumps);

}  // namespace tierup::python
