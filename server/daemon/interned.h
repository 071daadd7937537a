#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace tierup::server {

/// Values by key, each for as long as somebody holds it. Thread-safe. Values may outlive it.
template <typename Value>
class Interned {
 public:
  /// `make` gives a Value, and runs with no lock held.
  template <typename Make>
  std::shared_ptr<Value> get(const std::string& key, const Make& make) {
    std::unique_lock lock(table_->mutex);
    if (const auto found = table_->values.find(key); found != table_->values.end()) {
      if (std::shared_ptr<Value> held = found->second.lock()) {
        return held;
      }
    }
    lock.unlock();
    const auto entry = std::make_shared<Entry>(make(), key, table_);
    std::shared_ptr<Value> held;
    {
      const std::scoped_lock relock(table_->mutex);
      std::weak_ptr<Value>& place = table_->values[key];
      held = place.lock();
      if (!held) {
        place = held = {entry, &entry->value};
      }
    }
    return held;
  }

  [[nodiscard]] size_t size() const {
    const std::scoped_lock lock(table_->mutex);
    return table_->values.size();
  }

 private:
  struct Table {
    std::mutex mutex;
    std::unordered_map<std::string, std::weak_ptr<Value>> values;
  };

  struct Entry {
    Entry(std::remove_const_t<Value> made, std::string name, std::shared_ptr<Table> home)
        : value(std::move(made)), key(std::move(name)), table(std::move(home)) {}
    ~Entry() {
      const std::scoped_lock lock(table->mutex);
      // Another value may have the key by now.
      if (const auto found = table->values.find(key);
          found != table->values.end() && found->second.expired()) {
        table->values.erase(found);
      }
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    Value value;
    std::string key;
    std::shared_ptr<Table> table;
  };

  std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

}  // namespace tierup::server
