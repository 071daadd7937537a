#include "clients/sdk/code/exit_table.h"

#include <algorithm>

#include "clients/sdk/code/blob_reader.h"

namespace tierup::sdk {

void ExitTable::reserve(size_t exits, size_t bytes) {
  entries_.reserve(exits);
  records_.reserve(bytes);
}

const ExitSite& ExitTable::add(std::string_view record) {
  decodeExit(record, decoded_);
  decodedExit_ = entries_.size();
  records_ += record;
  entries_.push_back({decoded_.returnOffset, static_cast<uint32_t>(records_.size())});
  return decoded_;
}

const ExitSite& ExitTable::operator[](uint32_t exit) const {
  if (exit != decodedExit_) {
    const uint32_t start = exit > 0 ? entries_[exit - 1].end : 0;
    decodeExit(std::string_view(records_).substr(start, entries_[exit].end - start), decoded_);
    decodedExit_ = exit;
  }
  return decoded_;
}

std::optional<uint32_t> ExitTable::find(uint64_t returnOffset) const {
  const auto found = std::ranges::lower_bound(entries_, returnOffset, {}, &Entry::returnOffset);
  return found != entries_.end() && found->returnOffset == returnOffset
             ? std::optional<uint32_t>(found - entries_.begin())
             : std::nullopt;
}

}  // namespace tierup::sdk
