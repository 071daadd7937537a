// Whether two memory accesses can overlap.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

/// What a `load`, `store` or `known` accesses. `simplify` has moved the address's constant terms
/// into the offset, so accesses whose indices differ by a constant have the same base.
struct Location {
  ValueId base = kNoValue;
  Width width{};
  uint8_t memoryClass = 0;
  int64_t offset = 0;

  static Location of(const Instr& access) {
    return {.base = access.operands[0],
            .width = imm::width(access),
            .memoryClass = static_cast<uint8_t>(imm::memoryClass(access)),
            .offset = imm::displacement(access)};
  }
  /// As the immediates of an access.
  [[nodiscard]] Immediates immediates() const {
    return {static_cast<int64_t>(width), memoryClass, offset};
  }
  [[nodiscard]] ClassSet classSet() const { return ClassSet{1} << memoryClass; }
  bool operator==(const Location&) const = default;
};

/// Whether an access with these immediates, in an object from `allocate`, is to a counted
/// reference.
inline bool isOwningField(const ReferenceCounts& policy, const Immediates& immediates) {
  const OpHead access{Opcode::Store, immediates};
  return imm::width(access) == Width::I64 &&
         (policy.owningClasses >> imm::memoryClass(access) & 1U) != 0;
}

/// The bytes that an access spans.
int64_t sizeOf(const Vm& vm, Width width);
/// Whether two accesses would overlap if their bases were equal.
bool overlapsAtSameBase(const Vm& vm, const Location& first, const Location& second);

/// What a load of this width gives after a store of `value`. `binary(opcode, value, constant)`
/// makes an instruction.
template <typename Binary>
ValueId asLoaded(const Vm& vm, Width width, ValueId value, const Binary& binary) {
  const int64_t bits = sizeOf(vm, width) * 8;
  if (bits >= 64) {
    return value;
  }
  if (width == Width::I8 || width == Width::I16 || width == Width::I32) {
    return binary(Opcode::Sar, binary(Opcode::Shl, value, 64 - bits), 64 - bits);
  }
  return binary(Opcode::And, value, (int64_t{1} << bits) - 1);
}

/// Whether two accesses are elements of one array: they have the same bytes, or none in common.
bool areElements(const Graph& graph, const Location& first, const Location& second);

/// The call of a projecting helper that gave this address, or null. A phi of equal calls counts.
const Instr* projectionOf(const Graph& graph, ValueId address);

/// It stays valid while instructions are replaced, added and removed, but not if they move.
class Aliases {
 public:
  Aliases(const Graph& graph, const BlockOrder& order);

  /// The bases must both be available at one place, or one outside a loop and the other inside.
  [[nodiscard]] bool mayOverlap(const Location& first, const Location& second) const;

 private:
  /// The pointer that an indexed address starts from, or kNoValue if that is not plain.
  [[nodiscard]] ValueId anchorOf(ValueId address) const;
  [[nodiscard]] bool areDifferentObjects(ValueId first, ValueId second) const;
  [[nodiscard]] bool isNewerThan(ValueId object, ValueId other) const;

  const Graph& graph_;
  /// Each instruction's place in reverse postorder, from 1; 0 if it was added since.
  std::vector<uint32_t> ranks_;
};

}  // namespace tierup::hir
