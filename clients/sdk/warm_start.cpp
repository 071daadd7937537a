#include "clients/sdk/warm_start.h"

#include <dlfcn.h>

#include "clients/sdk/note.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

/// What a note names may come to exist later, so it is tried before each of the first requests.
constexpr uint32_t kMostTries = 6;
constexpr size_t kLargestNote = size_t{256} << 10U;

/// Another build may mean other things by a profile. Its first page has the linker's build id.
size_t buildOfClient(const tierup_vm& vm) {
  constexpr size_t kPage = 4096;
  Dl_info module{};
  dladdr(reinterpret_cast<void*>(vm.callbacks.translate), &module);
  return module.dli_fbase == nullptr
             ? 0
             : std::hash<std::string_view>()({static_cast<const char*>(module.dli_fbase), kPage});
}

std::string nameOf(const Site& site) {
  return std::to_string(site.function->fingerprint()) + ' ' + std::to_string(site.index);
}

}  // namespace

bool WarmStart::isOn(const tierup_vm& vm) {
  return vm.callbacks.warm_start != nullptr && vm.process.settings.startsWarm;
}

std::string WarmStart::recall(uint64_t id, const Function& hot) {
  if (program_.empty()) {
    program_ = std::to_string(buildOfClient(hot.vm)) + ' ' + std::to_string(hot.fingerprint());
  }
  return encodeRecall(id, program_);
}

void WarmStart::learn(const Reply& reply) {
  for (const auto& [site, content] : reply.notes) {
    notes_.insert_or_assign(std::string(site), content);
  }
}

bool WarmStart::hasNote(const Site& site) const {
  return !notes_.empty() && site.noteTries < kMostTries && notes_.contains(nameOf(site));
}

bool WarmStart::restore(Site& site) {
  const bool isRestored = restoreNote(*site.function, notes_.at(nameOf(site)));
  site.noteTries = isRestored ? kMostTries : site.noteTries + 1;
  return isRestored;
}

std::optional<std::string> WarmStart::note(const Site& site,
                                           const std::vector<Function*>& functions) {
  const std::optional<std::string> content = writeNote(functions);
  return content && content->size() <= kLargestNote
             ? std::optional(encodeNote(nameOf(site), *content))
             : std::nullopt;
}

}  // namespace tierup::sdk
