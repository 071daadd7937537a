// Starts a function where earlier processes got to with it, whatever program they were running.
//
// Each time that a function is sent, it leaves a note with the daemon: its profile. A site whose
// function has a note is not profiled. The notes of the function and its callees are restored and
// translated, which gives the earlier request again, and so a hit in the cache.
#pragma once

#include <cstdint>
#include <string>

#include "clients/sdk/function.h"

namespace tierup::sdk {

class WarmStart {
 public:
  enum class Outcome : uint8_t { Waiting, Restored, Unknown };

  explicit WarmStart(tierup_vm& vm) : vm_(vm) {}

  /// Restores the notes of a function and its callees, and recalls those that are not at hand.
  Outcome restore(Function& root);
  /// Before a function is sent: what a note named may have come to exist since it was tried. `root`
  /// is the function whose site is asking.
  void retry(Function& function, Function& root);
  /// For a function that has just been sent.
  void leaveNote(Function& function, Function& root);

  /// Whether the site's code has repaid its cost in some process.
  bool isProven(const Site& site);
  void leaveProof(const Site& site);

  /// As given to tierup_group_notes.
  uint64_t (*bookOf)(void* function) = nullptr;

 private:
  [[nodiscard]] bool isOn() const;
  /// False until the function's book is at hand.
  bool lookUp(Function& function);
  void tryNote(Function& function, Function& root);
  void leave(Function& function, const std::string& name, const std::string& content);
  uint64_t book(Function& function);

  tierup_vm& vm_;
  uint64_t build_ = 0;
};

}  // namespace tierup::sdk
