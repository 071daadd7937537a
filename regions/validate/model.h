// Checking the model's parts, whatever they were decoded from. Each function throws InvalidInput
// with a path that starts inside the part.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "regions/profile.h"
#include "regions/vm.h"

namespace tierup {

/// Also renumbers the labels and variables of routines.
void validateVm(Vm& vm);

/// All but the translations.
void validateShape(const Function& function);

/// Also sorts them by slot, and fills in `accepts`. `slots` counts locals and the operand stack.
void validatePreconditions(const Vm& vm, std::string_view field, uint32_t slots,
                           std::vector<Precondition>& preconditions);

/// Also fills in what follows from the body: `arcs`, with no counts, `callOps` and `mayReturn`.
void validateTranslation(const Vm& vm, const Function& function, Translation& translation);

}  // namespace tierup
