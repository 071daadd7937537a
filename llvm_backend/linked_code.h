// What the linker makes of a module, and the names by which the module refers to the outside.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lir/blob_writer.h"

namespace tierup::backend {

namespace names {
inline constexpr std::string_view kRegion = "region";
/// The function that exits call. The linker supplies it, and it imports the next two.
inline constexpr std::string_view kExit = "tierup.exit";
inline constexpr std::string_view kExitRoutine = "tierup.exit_routine";
inline constexpr std::string_view kSelf = "tierup.self";
/// Followed by a number: the word that holds a symbol's value.
inline constexpr std::string_view kSymbolPrefix = "symbol.";
/// Followed by a number: the word that holds a helper's address.
inline constexpr std::string_view kExternPrefix = "extern.";
/// Followed by a number: a C helper.
inline constexpr std::string_view kHelperPrefix = "helper.";
}  // namespace names

struct LinkedCode {
  /// Eight bytes of the image for the client to fill in.
  struct Import {
    std::string name;
    uint32_t offset = 0;
  };

  lir::Image image;
  /// Ascending by offset.
  std::vector<Import> imports;
  /// LLVM's stack map section; empty if no exit is left.
  std::string stackMap;
};

}  // namespace tierup::backend
