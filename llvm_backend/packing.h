// Puts linked code into a blob.
#pragma once

#include <string>

#include "lir/blob_writer.h"
#include "llvm_backend/linked_code.h"

namespace tierup::backend {

/// A statepoint's record starts with its calling convention, flags and operand count.
inline constexpr unsigned kStatepointHeader = 3;

/// LLVM may copy or remove an exit's statepoint, and the blob has a record for each that is left.
std::string pack(LinkedCode code, lir::BlobWriter& blob);

}  // namespace tierup::backend
