// How HIR's values look in LIR: in registers, in memory and as a helper's arguments.
#pragma once

#include <span>

#include "hir/graph.h"
#include "lir/builder.h"
#include "lir/value_words.h"

namespace tierup::lir {

/// A lowered HIR value.
struct Operand {
  /// For a VM value its payload, or kNone if its type has none.
  Value bits = kNone;
  /// For a VM value; constant if `type` has one leaf.
  Value tag = kNone;
  TypeSet type = 0;
  /// The `virtual` that stands in for `bits`.
  hir::ValueId object = hir::kNoValue;
  /// A whole VM value, in place of `bits` and of a tag that is not constant: see value_words.h.
  Value word = kNone;
  /// The word is as it was in memory, so it can go back as it is.
  bool isLoaded = false;
};

constexpr Type typeOf(Rep rep) {
  constexpr std::array kTypes{Type::None, Type::Int, Type::Float, Type::Bool, Type::Int};
  return kTypes[static_cast<size_t>(rep)];
}

class Operands {
 public:
  Operands(const Vm& description, Builder& builder)
      : vm(description),
        out(builder),
        words_(vm, out),
        singletons_(typesWithPayload(vm, Rep::None)) {}

  const Vm& vm;
  Builder& out;

  /// The operand's bits, or its payload's.
  Value scalar(const Operand& operand, Type type);
  Value integer(const Operand& operand) { return scalar(operand, Type::Int); }

  /// The value, known to be in this set too, without the parts that the set makes needless.
  Operand narrow(Operand value, TypeSet type);
  /// The parts that a VM value of this type needs at run time.
  [[nodiscard]] bool needsPayload(TypeSet type) const { return (type & ~singletons_) != 0; }
  [[nodiscard]] static bool needsTag(TypeSet type) { return (type & (type - 1)) != 0; }
  /// Whether a VM value of this type is held as a word.
  [[nodiscard]] bool needsWord(TypeSet type) const { return words_.areUsed() && needsTag(type); }
  Value tagOf(const Operand& value);
  Value wordOf(const Operand& value);
  Operand rebox(const Operand& value, const Operand& payload);
  Value isType(const Operand& value, TypeSet type);

  Operand loadValue(const Access& access, TypeSet type, Type payloadType);
  void store(const Access& access, Width width, const Operand& operand);
  void storePayload(const Access& access, const Operand& value);

  /// Calls a helper's C function. `onlyReads` lets a backend move, merge or drop the call.
  Operand callHelper(uint32_t number, std::span<const Operand> arguments, bool onlyReads);

 private:
  [[nodiscard]] const TaggedSlot& taggedSlot() const { return std::get<TaggedSlot>(vm.layout); }
  /// In whichever type it has; kNone if there is none.
  Value bitsOf(const Operand& operand);

  ValueWords words_;
  TypeSet singletons_;
};

}  // namespace tierup::lir
