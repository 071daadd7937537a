// Puts the arenas of CPython's small objects in huge pages. A growing heap then takes one page
// fault for 512, and the collector's walks through it seldom miss the TLB.
#pragma once

namespace tierup::python {

/// For the arenas that are allocated from now on. Those of a small heap stay as they are.
void useHugeArenas();

}  // namespace tierup::python
