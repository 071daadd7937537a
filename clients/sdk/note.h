// The profiles behind a request, in a form that another process can take over.
//
// A note is a list of recipes, one for each key that names something of this process, and then the
// profiles, whose keys are positions in that list. It holds only what profiling would have found,
// so a wrong note makes slower code, never wrong code.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/function.h"

namespace tierup::sdk {

/// The root comes first. Nothing if the VM has no recipe for one of the keys.
std::optional<std::string> writeNote(const std::vector<Function*>& functions);
/// Replaces the profiles that the note has. False, with none replaced, if a recipe finds nothing.
bool restoreNote(Function& root, std::string_view bytes);

}  // namespace tierup::sdk
