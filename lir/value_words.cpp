#include "lir/value_words.h"

#include <bit>

#include "lir/tag_test.h"

namespace tierup::lir {

using enum Opcode;

Value ValueWords::byLeaf(Value word, TypeSet leaves, const auto& part) {
  Value result = kNone;
  for (; leaves != 0; leaves &= leaves - 1) {
    const size_t leaf = std::countr_zero(leaves);
    const Value own = part(leaf);
    result = result == kNone ? own : out_.select(Type::Int, isBoxed(word, leaf), own, result);
  }
  return result;
}

Value ValueWords::encode(size_t leaf, Value payload) {
  const LeafType& type = vm_.types[leaf];
  if (pointer_ != nullptr) {
    return out_.compute(Or, payload, type.tag);
  }
  if (type.payload == Rep::Float) {
    const Value test = isDouble(payload);
    return out_.select(Type::Int, test, payload, out_.constant(NanBox::kPlainNan));
  }
  const NanPattern& pattern = box_->patterns[leaf];
  return out_.compute(
      Or, pattern.isSigned ? out_.compute(And, payload, pattern.payloadMask()) : payload,
      pattern.bits);
}

Value ValueWords::withPayload(Value word, TypeSet known, Value payload) {
  if (pointer_ != nullptr) {
    return out_.compute(Or, payload, out_.compute(And, word, pointer_->tagMask));
  }
  return byLeaf(word, known, [&](size_t leaf) {
    return vm_.types[leaf].payload == Rep::Int ? encode(leaf, payload) : word;
  });
}

Value ValueWords::marked(Value word, TypeSet known) {
  if (pointer_ == nullptr || pointer_->immortalMask == 0) {
    return word;
  }
  const TypeSet counted = vm_.referenceCounts->typeSet();
  if ((known & counted) == 0) {
    return word;
  }
  Value address =
      out_.compute(Add, word, uint64_t{pointer_->immortalOffset} - pointer_->countedTag);
  if (known != counted) {
    const Value zero = out_.add({.op = Op::ZeroByte, .type = Type::Int});
    address = out_.select(Type::Int, isType(word, known, counted), address, zero);
  }
  const Value byte = out_.load(Type::Int, Width::U8, {address});
  return out_.compute(Or, word, out_.compute(And, byte, pointer_->immortalMask));
}

Value ValueWords::payloadOf(Value word, TypeSet known) {
  const TypeSet leaves = known & ~typesWithPayload(vm_, Rep::None);
  if (leaves == 0) {
    return out_.constant(0);
  }
  if (box_ != nullptr) {
    return byLeaf(word, leaves, [&](size_t leaf) {
      const NanPattern& pattern = box_->patterns[leaf];
      if (vm_.types[leaf].payload == Rep::Float) {
        return word;
      }
      const uint64_t spare = 64 - pattern.payloadBits;
      return pattern.isSigned ? out_.compute(Sar, out_.compute(Shl, word, spare), spare)
                              : out_.compute(And, word, pattern.payloadMask());
    });
  }
  // A known tag goes into the displacement of an access.
  return std::has_single_bit(known)
             ? out_.compute(Sub, word, vm_.types[std::countr_zero(known)].tag)
             : out_.compute(And, word, ~uint64_t{pointer_->tagMask});
}

Value ValueWords::tagOf(Value word, TypeSet known) {
  if (pointer_ != nullptr) {
    return out_.compute(And, word, pointer_->tagMask);
  }
  return byLeaf(word, known, [&](size_t leaf) { return out_.constant(vm_.types[leaf].tag); });
}

Value ValueWords::isType(Value word, TypeSet known, TypeSet wanted) {
  if (pointer_ != nullptr) {
    return testTag(out_, vm_, tagOf(word, known), known, wanted);
  }
  const TypeSet accepted = known & wanted;
  const TypeSet rejected = known & ~wanted;
  const bool isNegated = std::popcount(rejected) < std::popcount(accepted);
  Value matches = out_.constant(0);
  for (TypeSet rest = isNegated ? rejected : accepted; rest != 0; rest &= rest - 1) {
    matches = out_.compute(Either, matches, isBoxed(word, std::countr_zero(rest)));
  }
  return isNegated ? out_.negate(matches) : matches;
}

Value ValueWords::isDouble(Value word) {
  return out_.compare(Condition::NotEqual, out_.compute(And, word, box_->boxMask), box_->boxMask);
}

Value ValueWords::isBoxed(Value word, size_t leaf) {
  if (vm_.types[leaf].payload == Rep::Float) {
    return isDouble(word);
  }
  const NanPattern& pattern = box_->patterns[leaf];
  return out_.compare(Condition::Equal, out_.compute(Shr, word, pattern.payloadBits),
                      pattern.bits >> pattern.payloadBits);
}

}  // namespace tierup::lir
