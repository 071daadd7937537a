// The options of the stages that run in a worker.
#pragma once

#include "hir/pipeline.h"
#include "llvm_backend/compiler.h"

namespace tierup::worker {
class Settings;
}

namespace tierup::server {

struct CompileOptions {
  hir::Options optimizer;
  backend::Options backend;
  /// In place of LLVM.
  bool firstTier = false;
};

worker::Settings encodeOptions(const CompileOptions& options);
/// Throws if they come from a build with other flags.
CompileOptions decodeOptions(const worker::Settings& settings);

}  // namespace tierup::server
