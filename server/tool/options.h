#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regions/options.h"
#include "server/compile_options.h"

namespace tierup::server {

enum class Emit : uint8_t { Region, Hir, Dot, Llvm, Asm, Size };

inline constexpr std::array<std::pair<std::string_view, Emit>, 6> kEmitNames{{
    {"region", Emit::Region},
    {"hir", Emit::Hir},
    {"dot", Emit::Dot},
    {"llvm", Emit::Llvm},
    {"asm", Emit::Asm},
    {"size", Emit::Size},
}};

/// command_line.cpp documents each field.
struct ReplayOptions {
  std::string recording;
  Emit emit = Emit::Hir;
  std::vector<uint64_t> requests;
  std::string function;
  bool unoptimized = false;
  bool eachPass = false;
  bool times = false;
  RegionOptions regions;
  CompileOptions compile;
};

struct ExplainOptions {
  std::string recording;
  std::string page;
  uint32_t top = 5;
  uint32_t drawnRegions = 30;
  std::vector<std::string> ownPaths;
  std::vector<std::string> libraryPaths;
  RegionOptions regions;
  CompileOptions compile;
};

struct LoadOptions {
  std::vector<std::string> recordings;
  uint32_t clients = 1;
  uint32_t sessions = 0;
  uint32_t repeat = 1;
  double rate = 0;
};

struct ToolOptions {
  enum class Command : uint8_t {
    Status,
    Programs,
    Stop,
    ShowCache,
    ClearCache,
    Compile,
    Explain,
    Load
  };

  Command command = Command::Status;
  std::string server;
  std::string cacheFolder;
  bool clearsSharedCache = false;
  ReplayOptions replay;
  ExplainOptions explain;
  LoadOptions load;
};

}  // namespace tierup::server
