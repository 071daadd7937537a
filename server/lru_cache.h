#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace tierup::server {

/// A map whose entries have costs. It drops the least recently used to stay within a capacity.
template <typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// Null if absent. Valid until the next change.
  Value* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) {
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// Replaces the key's entry. One that alone is over the capacity is not kept.
  void insert(std::string key, Value value, size_t cost) {
    erase(key);
    if (cost > capacity_) {
      return;
    }
    while (cost_ + cost > capacity_) {
      dropOldest();
    }
    entries_.push_front({std::move(key), std::move(value), cost});
    index_.emplace(entries_.front().key, entries_.begin());
    cost_ += cost;
  }

  /// Gives the cost of the entry that went; 0 if there was none.
  size_t dropOldest() {
    if (entries_.empty()) {
      return 0;
    }
    const size_t cost = entries_.back().cost;
    cost_ -= cost;
    index_.erase(entries_.back().key);
    entries_.pop_back();
    return cost;
  }

  void erase(std::string_view key) {
    if (const auto old = index_.extract(key)) {
      cost_ -= old.mapped()->cost;
      entries_.erase(old.mapped());
    }
  }

  void clear() {
    index_.clear();
    entries_.clear();
    cost_ = 0;
  }

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] size_t cost() const { return cost_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }

 private:
  struct Entry {
    std::string key;
    Value value;
    size_t cost;
  };

  /// The most recently used first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  size_t capacity_;
  size_t cost_ = 0;
};

}  // namespace tierup::server
