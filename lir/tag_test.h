// Finds the cheapest machine test that tells one set of leaf types from another by their tags.
#pragma once

#include <bitset>
#include <cstdint>

#include "lir/builder.h"
#include "regions/vm.h"

namespace tierup::lir {

using TagSet = std::bitset<256>;

struct TagTest {
  /// Cheapest first. The first four are one instruction, which can read the tag from memory.
  enum class Kind : uint8_t {
    Never,
    Equal,        ///< tag == value
    AtMost,       ///< tag <= value
    NoBits,       ///< (tag & operand) == 0
    MaskedEqual,  ///< (tag & operand) == value
    Range,        ///< uint8_t(tag - operand) <= value
    Bit,          ///< Bit (tag mod 64) of value is set.
    Table,        ///< The tag is one of the accepted ones.
  };

  Kind kind = Kind::Never;
  uint8_t operand = 0;
  uint64_t value = 0;
  bool isNegated = false;
};

TagSet tagsOf(const Vm& vm, TypeSet types);

/// A test that is true for the accepted tags and false for the rejected ones, which are disjoint.
TagTest chooseTagTest(const TagSet& accepted, const TagSet& rejected);

/// Whether a tag, which is that of a `known` type, is that of a `wanted` one.
Value testTag(Builder& out, const Vm& vm, Value tag, TypeSet known, TypeSet wanted);

}  // namespace tierup::lir
