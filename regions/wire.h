// From wire messages to the model. Each function checks all that later stages rely on, and throws
// InvalidInput without having changed anything.
#pragma once

#include "regions/invalid_input.h"
#include "regions/profile.h"
#include "regions/vm.h"

namespace tierup {

namespace wire {
class Counts;
class Function;
class Request;
class VmDescription;
}  // namespace wire

Vm decodeVm(const wire::VmDescription& message);

Function decodeFunction(const Vm& vm, const wire::Function& message);
void apply(Profile& profile, const Vm& vm, const wire::Function& message);
void apply(Profile& profile, const Vm& vm, const wire::Counts& message);

/// The function must be in the profile. An offset with no translation is left to selectRegion.
Request decodeRequest(const Profile& profile, const Vm& vm, const wire::Request& message);

}  // namespace tierup
