#include "clients/sdk/sampled_files.h"

namespace tierup::sdk {

std::optional<uint32_t> SampledFiles::numberOf(const char* name, const char* text) {
  const std::string_view wanted = name;
  size_t bucket = std::hash<std::string_view>()(wanted) % buckets_.size();
  for (; buckets_[bucket] != 0; bucket = (bucket + 1) % buckets_.size()) {
    if (const uint32_t number = buckets_[bucket] - 1; files_[number].name == wanted) {
      return number;
    }
  }
  if (size_ == kMostFiles || namesSize_ + wanted.size() > namesLimit_) {
    return std::nullopt;
  }
  char* copy = names_.data() + namesSize_;
  namesSize_ += wanted.copy(copy, wanted.size());
  files_[size_] = {{copy, wanted.size()}, text == nullptr};
  buckets_[bucket] = size_ + 1;
  return size_++;
}

void SampledFiles::clear() {
  size_ = 0;
  namesSize_ = 0;
  buckets_.fill(0);
}

}  // namespace tierup::sdk
