// A function's profile, in a form that another process can take over.
//
// A note is a list of recipes, one for each key that names something of this process, and then the
// profile, whose keys are positions in that list. It holds only what profiling would have found,
// so a wrong note makes slower code, never wrong code.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clients/sdk/function.h"

namespace tierup::sdk {

/// Nothing if the VM has no recipe for one of the keys. `root` is as in tierup_warm_start.
std::optional<std::string> writeNote(Function& function, const Function& root);
/// Replaces the profile, and makes its callees warm. False, with nothing replaced, if a recipe
/// finds nothing.
bool restoreNote(Function& function, const Function& root, std::string_view bytes);

}  // namespace tierup::sdk
