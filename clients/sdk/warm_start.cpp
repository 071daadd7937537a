#include "clients/sdk/warm_start.h"

#include <dlfcn.h>

#include <algorithm>

#include "clients/sdk/note.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

constexpr uint32_t kMostTries = 6;
constexpr size_t kLargestNote = size_t{128} << 10U;

/// Another build may mean other things by a profile. Its first page has the linker's build id.
size_t buildOfClient(const tierup_vm& vm) {
  constexpr size_t kPage = 4096;
  Dl_info module{};
  dladdr(reinterpret_cast<void*>(vm.callbacks.translate), &module);
  return module.dli_fbase == nullptr
             ? 1
             : std::hash<std::string_view>()({static_cast<const char*>(module.dli_fbase), kPage});
}

std::string nameOf(const Function& function) { return bytesOf(function.fingerprint()); }

std::string nameOf(const Site& site) { return nameOf(*site.function) + std::to_string(site.index); }

}  // namespace

bool WarmStart::isOn() const {
  return vm_.callbacks.warm_start != nullptr && vm_.process.settings.startsWarm;
}

uint64_t WarmStart::book(Function& function) {
  if (function.note.book == 0) {
    build_ = build_ != 0 ? build_ : buildOfClient(vm_);
    const uint64_t group = bookOf != nullptr ? bookOf(function.user) : 0;
    function.note.book = (build_ * 31) + (group != 0 ? group : function.fingerprint());
  }
  return function.note.book;
}

bool WarmStart::lookUp(Function& function) {
  Function::Note& note = function.note;
  if (!note.isLookedUp) {
    const std::optional<NoteStore::Note> found =
        vm_.process.notes.find(book(function), nameOf(function));
    note.isLookedUp = found.has_value();
    note.unrestored = found.value_or(nullptr);
  }
  return note.isLookedUp;
}

void WarmStart::tryNote(Function& function, Function& root) {
  Function::Note& note = function.note;
  note.isRestored = restoreNote(function, root, *note.unrestored);
  if (note.isRestored || ++note.tries == kMostTries) {
    note.unrestored = nullptr;
  }
}

WarmStart::Outcome WarmStart::restore(Function& root) {
  if (!isOn()) {
    return Outcome::Unknown;
  }
  const Policy::Spending spending(vm_.policy);
  bool isWaiting = false;
  bool isWhole = true;
  std::vector<Function*> functions{&root};
  for (size_t next = 0; next < functions.size(); ++next) {
    Function& each = *functions[next];
    if (!lookUp(each)) {
      vm_.session.recall(book(each));
      if (!lookUp(each)) {
        isWaiting = true;
        continue;
      }
    }
    if (each.note.unrestored != nullptr && each.note.tries == 0) {
      tryNote(each, root);
    }
    // Those further away are not sent, but their callers' translations depend on their profiles.
    isWhole =
        isWhole && (each.note.isRestored || (next > 0 && each.session != 0) || next > kMaxCallees);
    for (const uint32_t id : each.note.callees) {
      Function* callee = vm_.findFunction(id);
      if (callee != nullptr && next <= kMaxCallees && std::ranges::count(functions, callee) == 0) {
        functions.push_back(callee);
      }
    }
  }
  if (isWaiting) {
    return Outcome::Waiting;
  }
  return isWhole ? Outcome::Restored : Outcome::Unknown;
}

void WarmStart::retry(Function& function, Function& root) {
  if (!isOn() || !lookUp(function) || function.note.unrestored == nullptr) {
    return;
  }
  tryNote(function, root);
  // The function's translation offers a callee for inlining only if that has a profile.
  for (const uint32_t id : function.note.callees) {
    if (Function* callee = vm_.findFunction(id); callee != nullptr && callee->note.tries == 0) {
      retry(*callee, root);
    }
  }
}

void WarmStart::leaveNote(Function& function, Function& root) {
  const std::pair state(function.records, function.version);
  if (!isOn() || std::exchange(function.note.state, state) == state) {
    return;
  }
  const std::optional<std::string> content = writeNote(function, root);
  if (content && content->size() <= kLargestNote) {
    leave(function, nameOf(function), *content);
  }
}

bool WarmStart::isProven(const Site& site) {
  if (!isOn() || !lookUp(*site.function)) {
    return false;
  }
  const Function::Note& note = site.function->note;
  return (note.isRestored || note.unrestored != nullptr) &&
         vm_.process.notes.find(note.book, nameOf(site)).value_or(nullptr);
}

void WarmStart::leaveProof(const Site& site) {
  if (isOn()) {
    leave(*site.function, nameOf(site), "");
  }
}

// A profile that was made with no look at the book may be thinner than the one there.
void WarmStart::leave(Function& function, const std::string& name, const std::string& content) {
  const bool hasBook = vm_.process.notes.add(book(function), {name, content});
  vm_.session.sendNote(
      encodeNote(book(function), name, content, !hasBook && !function.note.isLookedUp));
}

}  // namespace tierup::sdk
