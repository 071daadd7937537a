#include "lir/tag_test.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace tierup::lir {
namespace {

using Kind = TagTest::Kind;
using Tags = std::span<const uint8_t>;

constexpr unsigned kWordBits = 64;

uint64_t wordOf(const TagSet& set, unsigned firstTag) {
  return ((set >> firstTag) & TagSet(UINT64_MAX)).to_ullong();
}

Tags ascending(const TagSet& set, std::array<uint8_t, TagSet().size()>& room) {
  size_t count = 0;
  for (unsigned first = 0; first < set.size(); first += kWordBits) {
    for (uint64_t bits = wordOf(set, first); bits != 0; bits &= bits - 1) {
      room[count++] = static_cast<uint8_t>(first + std::countr_zero(bits));
    }
  }
  return {room.data(), count};
}

/// For each kind, only the tightest test around the accepted tags can work, so that one is tried.
TagTest cheapest(const Tags& accepted, const Tags& rejected) {
  if (accepted.empty()) {
    return {.kind = Kind::Never};
  }
  const auto rejectsAll = [&](auto passes) { return std::ranges::none_of(rejected, passes); };
  const uint8_t low = accepted.front();
  const uint8_t high = accepted.back();
  uint8_t neverSet = UINT8_MAX;
  uint8_t alwaysSet = UINT8_MAX;
  uint64_t bits = 0;
  for (const uint8_t tag : accepted) {
    neverSet &= ~tag;
    alwaysSet &= tag;
    bits |= uint64_t{1} << (tag % 64);
  }
  const uint8_t agreed = neverSet | alwaysSet;

  if (low == high) {
    return {.kind = Kind::Equal, .value = low};
  }
  if (rejectsAll([&](uint8_t tag) { return tag <= high; })) {
    return {.kind = Kind::AtMost, .value = high};
  }
  if (rejectsAll([&](uint8_t tag) { return (tag & neverSet) == 0; })) {
    return {.kind = Kind::NoBits, .operand = neverSet};
  }
  if (rejectsAll([&](uint8_t tag) { return (tag & agreed) == alwaysSet; })) {
    return {.kind = Kind::MaskedEqual, .operand = agreed, .value = alwaysSet};
  }
  if (rejectsAll([&](uint8_t tag) { return low <= tag && tag <= high; })) {
    return {.kind = Kind::Range, .operand = low, .value = static_cast<uint8_t>(high - low)};
  }
  if (rejectsAll([&](uint8_t tag) { return ((bits >> (tag % 64)) & 1U) != 0; })) {
    return {.kind = Kind::Bit, .value = bits};
  }
  return {.kind = Kind::Table};
}

}  // namespace

TagSet tagsOf(const Vm& vm, TypeSet types) {
  TagSet tags;
  for (size_t leaf = 0; leaf < vm.types.size(); ++leaf) {
    if (((types >> leaf) & 1U) != 0) {
      tags.set(vm.types[leaf].tag);
    }
  }
  return tags;
}

TagTest chooseTagTest(const TagSet& accepted, const TagSet& rejected) {
  std::array<std::array<uint8_t, TagSet().size()>, 2> room;
  const Tags yes = ascending(accepted, room[0]);
  const Tags no = ascending(rejected, room[1]);
  const TagTest direct = cheapest(yes, no);
  TagTest inverse = cheapest(no, yes);
  inverse.isNegated = true;
  return inverse.kind < direct.kind ? inverse : direct;
}

Value testTag(Builder& out, const Vm& vm, Value tag, TypeSet known, TypeSet wanted) {
  const TagSet accepted = tagsOf(vm, known & wanted);
  const TagTest test = chooseTagTest(accepted, tagsOf(vm, known & ~wanted));
  const auto compare = [&](Condition condition, Value left, uint64_t right) {
    return out.compare(test.isNegated ? inverse(condition) : condition, left, right);
  };
  switch (test.kind) {
    case Kind::Never:
      return out.constant(test.isNegated ? 1 : 0);
    case Kind::Equal:
      return compare(Condition::Equal, tag, test.value);
    case Kind::AtMost:
      return compare(Condition::BelowOrEqual, tag, test.value);
    case Kind::NoBits:
    case Kind::MaskedEqual:
      return compare(Condition::Equal, out.compute(Opcode::And, tag, test.operand), test.value);
    case Kind::Range:
      return compare(Condition::BelowOrEqual, out.compute(Opcode::Sub, tag, test.operand),
                     test.value);
    case Kind::Bit:
      return compare(Condition::SomeBits, out.compute(Opcode::Shr, out.constant(test.value), tag),
                     1);
    case Kind::Table:
      break;
  }
  Value word = out.constant(wordOf(accepted, 0));
  for (unsigned first = kWordBits; first < accepted.size(); first += kWordBits) {
    const Value isEarlier = out.compare(Condition::Below, tag, first);
    word = out.select(Type::Int, isEarlier, word, out.constant(wordOf(accepted, first)));
  }
  return out.compare(Condition::SomeBits, out.compute(Opcode::Shr, word, tag), 1);
}

}  // namespace tierup::lir
