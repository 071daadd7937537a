// VM values in the layouts that make them one word: pointer slots and NaN boxes.
//
// A value that was loaded, or whose type is known only at run time, stays a word, in one register.
// Each use takes out the part that it needs. In these functions, `known` is the value's type set.
#pragma once

#include <cstddef>

#include "lir/builder.h"
#include "regions/vm.h"

namespace tierup::lir {

class ValueWords {
 public:
  ValueWords(const Vm& vm, Builder& out)
      : vm_(vm),
        out_(out),
        pointer_(std::get_if<PointerSlot>(&vm.layout)),
        box_(std::get_if<NanBox>(&vm.layout)) {}

  /// False for tagged slots, where nothing else here applies.
  [[nodiscard]] bool areUsed() const { return pointer_ != nullptr || box_ != nullptr; }

  /// The payload is 0 if the type has none.
  Value encode(size_t leaf, Value payload);
  /// The word with another payload, if its type has one that is an integer.
  Value withPayload(Value word, TypeSet known, Value payload);
  /// The word as memory holds it, with the mark of an immortal object.
  Value marked(Value word, TypeSet known);

  Value payloadOf(Value word, TypeSet known);
  Value tagOf(Value word, TypeSet known);
  Value isType(Value word, TypeSet known, TypeSet wanted);

 private:
  Value isDouble(Value word);
  Value isBoxed(Value word, size_t leaf);
  /// What `part` gives for the leaf type that a NaN box has.
  Value byLeaf(Value word, TypeSet leaves, const auto& part);

  const Vm& vm_;
  Builder& out_;
  const PointerSlot* pointer_;
  const NanBox* box_;
};

}  // namespace tierup::lir
