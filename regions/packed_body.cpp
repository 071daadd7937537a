#include "regions/packed_body.h"

#include <fmt/core.h>

#include <utility>

#include "regions/invalid_input.h"
#include "regions/limits.h"

namespace tierup {

const std::shared_ptr<const PackedBody::Ops>& PackedBody::noOps() {
  static const std::shared_ptr<const Ops> kNone = std::make_shared<Ops>();
  return kNone;
}

PackedBody::PackedBody(std::vector<int64_t> words, std::optional<uint32_t> offset)
    : offset_(offset) {
  constexpr size_t kUsualWordsPerOp = 2;
  const auto made = std::make_shared<Ops>(Ops{std::move(words)});
  ops_ = made;
  own_ = made.get();
  auto& [all, starts] = *made;
  starts.reserve(all.size() / kUsualWordsPerOp);
  for (size_t start = 0; start < all.size();) {
    if (size() == limits::kBodyOps) {
      failAt(size(), fmt::format("a body has at most {} ops", limits::kBodyOps), true);
    }
    const auto code = static_cast<uint64_t>(all[start]);
    if (code >= kOpTable.size()) {
      failAt(size(), fmt::format("{} is not the code of an op", all[start]));
    }
    const OpInfo& row = kOpTable[code];
    size_t end = start + 1 + row.immediates.size();
    uint64_t operands = row.operands.size();
    if (row.isVariadic() && end < all.size()) {
      operands = static_cast<uint64_t>(all[end++]);
    }
    if (end > all.size() || operands > all.size() - end) {
      failAt(size(), fmt::format("the body ends in the middle of `{}`", row.text));
    }
    starts.push_back(static_cast<uint32_t>(start));
    start = end + operands;
  }
}

void PackedBody::share(std::shared_ptr<const Ops> equal) {
  ops_ = std::move(equal);
  own_ = nullptr;
}

void PackedBody::setImmediate(uint32_t op, size_t position, int64_t value) {
  if (own_ == nullptr || ops_.use_count() > 1) {
    const auto copy = std::make_shared<Ops>(*ops_);
    ops_ = copy;
    own_ = copy.get();
  }
  own_->words[own_->starts[op] + 1 + position] = value;
}

Body PackedBody::unpack() const {
  Body body;
  body.reserve(size());
  for (uint32_t index = 0; index < size(); ++index) {
    const OpView op = (*this)[index];
    body.push_back({op.opcode,
                    {op.immediates.begin(), op.immediates.end()},
                    {op.operands.begin(), op.operands.end()}});
  }
  return body;
}

void PackedBody::failAt(uint32_t op, const std::string& problem, bool isLimit) const {
  std::string place = fmt::format("op {}", op);
  if (op < size()) {
    place += fmt::format(" ({})", info((*this)[op].opcode).text);
  }
  if (offset_) {
    int64_t offset = *offset_;
    for (uint32_t earlier = 0; earlier < op; ++earlier) {
      if ((*this)[earlier].opcode == Opcode::At) {
        offset = imm::offset.raw((*this)[earlier]);
      }
    }
    place += fmt::format(" at offset {}", offset);
  }
  throw InvalidInput(fmt::format("body: {}: {}", place, problem), isLimit);
}

std::vector<int64_t> encodeBody(const Body& body) {
  std::vector<int64_t> words;
  for (const Op& op : body) {
    words.push_back(static_cast<int64_t>(op.opcode));
    words.insert(words.end(), op.immediates.begin(), op.immediates.end());
    if (info(op.opcode).isVariadic()) {
      words.push_back(static_cast<int64_t>(op.operands.size()));
    }
    words.insert(words.end(), op.operands.begin(), op.operands.end());
  }
  return words;
}

}  // namespace tierup
