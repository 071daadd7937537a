#include "llvm_backend/relocations.h"

#include <llvm/ExecutionEngine/JITLink/aarch64.h>
#include <llvm/ExecutionEngine/JITLink/x86_64.h>

namespace tierup::backend {
namespace {

using llvm::jitlink::Edge;

std::optional<Edge::Kind> onlyIf(bool isAllowed, Edge::Kind kind) {
  return isAllowed ? std::optional(kind) : std::nullopt;
}

std::optional<Edge::Kind> onAmd64(Edge::Kind kind, bool isImport) {
  using namespace llvm::jitlink::x86_64;
  switch (kind) {
    case RequestGOTAndTransformToDelta32:
      return onlyIf(isImport, Delta32);
    case RequestGOTAndTransformToPCRel32GOTLoadRelaxable:
    case RequestGOTAndTransformToPCRel32GOTLoadREXRelaxable:
      return onlyIf(isImport, PCRel32);
    case BranchPCRel32:
      return onlyIf(!isImport, kind);
    default:
      return onlyIf(kind == Delta32 || kind == NegDelta32, kind);
  }
}

std::optional<Edge::Kind> onArm64(Edge::Kind kind, bool isImport) {
  using namespace llvm::jitlink::aarch64;
  if (kind == Branch26PCRel) {
    return onlyIf(!isImport, kind);
  }
  return onlyIf(
      kind == LDRLiteral19 || kind == ADRLiteral21 || kind == Delta32 || kind == NegDelta32, kind);
}

}  // namespace

std::optional<Edge::Kind> relativeKind(Processor processor, Edge::Kind kind, bool isImport) {
  if (kind == Edge::KeepAlive) {
    return kind;
  }
  return processor == Processor::Amd64 ? onAmd64(kind, isImport) : onArm64(kind, isImport);
}

}  // namespace tierup::backend
