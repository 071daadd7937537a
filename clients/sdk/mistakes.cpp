#include "clients/sdk/mistakes.h"

#include <initializer_list>
#include <utility>

#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

std::string firstMissing(std::initializer_list<std::pair<const char*, bool>> members) {
  for (const auto& [name, isThere] : members) {
    if (!isThere) {
      return name;
    }
  }
  return {};
}

template <typename Named>
std::string firstUnnamed(const std::string& list, const Named* items, size_t count) {
  if (items == nullptr && count != 0) {
    return list;
  }
  for (size_t i = 0; i < count; ++i) {
    if (items[i].name == nullptr) {
      return list + "[" + std::to_string(i) + "].name";
    }
  }
  return {};
}

}  // namespace

void noteMistake(tierup_vm& vm, const std::string& where, const std::string& problem) {
  if (vm.mistake.empty()) {
    vm.mistake = "a mistake in " + where + ": " + problem;
  }
}

std::string nullMemberOf(const tierup_callbacks& callbacks) {
  const tierup_warm_start* warm = callbacks.warm_start;
  const bool isCold = warm == nullptr;
  return firstMissing({{"translate", callbacks.translate != nullptr},
                       {"slots", callbacks.slots != nullptr},
                       {"resume", callbacks.resume != nullptr},
                       {"warm_start->fingerprint", isCold || warm->fingerprint != nullptr},
                       {"warm_start->key_of", isCold || warm->key_of != nullptr},
                       {"warm_start->function_of", isCold || warm->function_of != nullptr},
                       {"warm_start->describe", isCold || warm->describe != nullptr},
                       {"warm_start->resolve", isCold || warm->resolve != nullptr},
                       {"warm_start->transfer", isCold || warm->transfer != nullptr}});
}

std::string nullMemberOf(const tierup_description& description) {
  if (description.name == nullptr) {
    return "name";
  }
  const std::string type = firstUnnamed("types", description.types, description.type_count);
  return type.empty() ? firstUnnamed("classes", description.classes, description.class_count)
                      : type;
}

}  // namespace tierup::sdk
