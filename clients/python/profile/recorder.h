// Profiles the interpreter as it steps through a function, an instruction at a time.
#pragma once

#include <functional>

#include "clients/python/profile/observation.h"
#include "clients/python/runtime/function.h"

namespace tierup::python {

/// Whether an instruction shows nothing, and always leads to the next. It then needs no event.
bool isCountedWithNext(const Bytecode& bytecode, int pc);
/// `tierup_record`, which also counts such instructions before this one.
tierup_profile* countRun(Function& function, int pc);

/// Records what the frame's next instruction is about to do. `wantProfile` is told of each Python
/// function that it will call.
void record(PyFrame* frame, Function& function, int pc, tierup_profile& profile,
            void (*wantProfile)(Function&));

/// Records why native code left, where stepping would not show it.
void recordExit(const PyThreadState* thread, const tierup_exit& exit);

/// How often an instruction ran. The interpreter does not step through all of them.
uint64_t countAt(const Function& function, int pc);

}  // namespace tierup::python
