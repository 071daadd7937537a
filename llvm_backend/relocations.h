// The references that a blob may hold, on each processor.
#pragma once

#include <llvm/ExecutionEngine/JITLink/JITLink.h>

#include <optional>

#include "proto/processor.h"

namespace tierup::backend {

/// What a relocation becomes, given that an import is its own GOT entry. Nothing for one that would
/// tie the image to an address, or jump into an import.
std::optional<llvm::jitlink::Edge::Kind> relativeKind(Processor processor,
                                                      llvm::jitlink::Edge::Kind kind,
                                                      bool isImport);

}  // namespace tierup::backend
