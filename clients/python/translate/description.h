// What the daemon is told of CPython: its values, its memory and the runtime's helpers.
#pragma once

#include <optional>

#include "clients/python/translate/layout.h"

namespace tierup::python {

enum class Helper : uint16_t {
#define TIERUP_DATA(name, ...) name,
#define TIERUP_C(name, ...) name,
#define TIERUP_ROUTINE(name, ...) name,
#include "clients/python/translate/helpers.def"
#undef TIERUP_DATA
#undef TIERUP_C
#undef TIERUP_ROUTINE
  FirstGeneric,
};

/// The helper that does an instruction generically; nothing if its translation needs none.
std::optional<Helper> genericHelperOf(int opcode);

/// The same for a CALL that is mostly of a C function, or of a C method.
Helper builtinCallHelperOf(bool isMethod, int count);

extern const tierup_description kDescription;

/// `link` is FrameProtocol.link.
void describeRuntime(tierup_vm* vm, tierup_code (*link)(PyThreadState*, int64_t offset));

inline Val external(Emitter& e, Helper data) {
  return e.emit(Opcode::Extern, {Emitter::raw(data)});
}

}  // namespace tierup::python
