#include "llvm_backend/tag_test.h"

#include <algorithm>
#include <vector>

namespace tierup::backend {
namespace {

using Kind = TagTest::Kind;
using Tags = std::vector<uint8_t>;

Tags ascending(const TagSet& set) {
  Tags tags;
  for (size_t tag = 0; tag < set.size(); ++tag) {
    if (set[tag]) {
      tags.push_back(static_cast<uint8_t>(tag));
    }
  }
  return tags;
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
  const Tags yes = ascending(accepted);
  const Tags no = ascending(rejected);
  const TagTest direct = cheapest(yes, no);
  TagTest inverse = cheapest(no, yes);
  inverse.isNegated = true;
  return inverse.kind < direct.kind ? inverse : direct;
}

}  // namespace tierup::backend
