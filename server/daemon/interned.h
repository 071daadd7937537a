#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

namespace tierup::server {

/// Values by key, each for as long as somebody holds it. Thread-safe. Values may outlive it, and
/// its copies have the same ones.
template <typename Value = std::monostate>
class Interned {
 public:
  /// `make` gives a Value, and runs with no lock held.
  template <typename Make>
  std::shared_ptr<Value> get(std::string_view key, const Make& make) const {
    const std::shared_ptr<Entry> entry = entryFor(key, make);
    return {entry, &entry->value};
  }

  /// Where the key is all there is to hold.
  [[nodiscard]] std::shared_ptr<const std::string> hold(std::string_view key) const {
    const std::shared_ptr<Entry> entry = entryFor(key, [] { return Value(); });
    return {entry, &entry->key};
  }

  [[nodiscard]] size_t size() const {
    const std::scoped_lock lock(table_->mutex);
    return table_->entries.size();
  }

 private:
  struct Entry;
  struct Table {
    std::mutex mutex;
    /// Each key is its entry's.
    std::unordered_map<std::string_view, std::weak_ptr<Entry>> entries;
  };

  struct Entry {
    Entry(std::remove_const_t<Value> made, std::string_view name, std::shared_ptr<Table> home)
        : value(std::move(made)), key(name), table(std::move(home)) {}
    ~Entry() {
      const std::scoped_lock lock(table->mutex);
      // Another entry may have the key by now.
      if (const auto found = table->entries.find(key);
          found != table->entries.end() && found->first.data() == key.data()) {
        table->entries.erase(found);
      }
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    Value value;
    std::string key;
    std::shared_ptr<Table> table;
  };

  template <typename Make>
  std::shared_ptr<Entry> entryFor(std::string_view key, const Make& make) const {
    // Before the lock, which its destructor takes.
    std::shared_ptr<Entry> made;
    for (;; made = std::make_shared<Entry>(make(), key, table_)) {
      const std::scoped_lock lock(table_->mutex);
      if (const auto found = table_->entries.find(key); found != table_->entries.end()) {
        if (std::shared_ptr<Entry> held = found->second.lock()) {
          return held;
        }
        table_->entries.erase(found);
      }
      if (made) {
        table_->entries.emplace(made->key, made);
        return made;
      }
    }
  }

  std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

}  // namespace tierup::server
