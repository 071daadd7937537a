#include "regions/packed_body.h"

#include <fmt/core.h>

#include <utility>

#include "regions/invalid_input.h"
#include "regions/limits.h"

namespace tierup {

PackedBody::PackedBody(std::vector<int64_t> words, std::optional<uint32_t> offset)
    : words_(std::move(words)), offset_(offset) {
  constexpr size_t kUsualWordsPerOp = 2;
  starts_.reserve(words_.size() / kUsualWordsPerOp);
  for (size_t start = 0; start < words_.size();) {
    if (size() == limits::kBodyOps) {
      failAt(size(), fmt::format("a body has at most {} ops", limits::kBodyOps), true);
    }
    const auto code = static_cast<uint64_t>(words_[start]);
    if (code >= kOpTable.size()) {
      failAt(size(), fmt::format("{} is not the code of an op", words_[start]));
    }
    const OpInfo& row = kOpTable[code];
    size_t end = start + 1 + row.immediates.size();
    uint64_t operands = row.operands.size();
    if (row.isVariadic() && end < words_.size()) {
      operands = static_cast<uint64_t>(words_[end++]);
    }
    if (end > words_.size() || operands > words_.size() - end) {
      failAt(size(), fmt::format("the body ends in the middle of `{}`", row.text));
    }
    starts_.push_back(static_cast<uint32_t>(start));
    start = end + operands;
  }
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
