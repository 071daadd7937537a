// Warns a VM whose `link` leads to no hit of the site there.
//
// The region of an inner loop runs the jump back of the loop around it, and then links. If the
// interpreter counts only at such jumps, the outer loop is never counted again and gets no code.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clients/sdk/tierup.h"

namespace tierup::sdk {

class LinkWatch {
 public:
  explicit LinkWatch(tierup_vm& vm) : vm_(vm) {}

  void onHelperAdded(const tierup_helper& helper);
  void turnOff() { isOn_ = false; }
  /// After the VM's last helper: puts a routine in the place of its `link`, which tells this first.
  void interpose();

 private:
  /// The links to one offset.
  struct Tally {
    int64_t offset = 0;
    uint32_t links = 0;
    /// Of the sites at that offset, at the last look.
    uint64_t hits = 0;
  };

  static void onLink(LinkWatch* watch, int64_t offset);
  void look(Tally& tally);

  tierup_vm& vm_;
  bool isOn_ = true;
  /// The helpers that have the signature of a `link`. Of any other, the daemon will complain.
  std::vector<uint32_t> candidates_;
  std::array<Tally, 31> tallies_{};
};

}  // namespace tierup::sdk
