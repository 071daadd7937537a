// Decides when a site is profiled, compiled, promoted and left alone: the transitions of site.h.
//
// policy.cpp has those of sites that are interpreted, and native.cpp those of sites that have code.
#pragma once

#include <cstdint>

#include "clients/sdk/policy/site.h"

namespace tierup::sdk {

struct Process;

/// Requests for one site, recompiles included. With it, no program can keep the daemon busy.
inline constexpr uint32_t kMaxCompiles = 16;

/// As tierup_admit.
int32_t admit(Process& process, uint64_t code, uint64_t hits);

class Policy {
 public:
  explicit Policy(tierup_vm& vm);

  // Events of the interpreter.
  void onWarm(const Function& function);
  /// A hit of a site whose code, if it has any, is not linked. `lateHits` are those by which its
  /// countdown went too far.
  tierup_action onHit(Site& site, int32_t lateHits, bool isContinuation);
  void onRecord() { ++unpaidRecords_; }
  /// As tierup_expect_call.
  void onExpectedCall(Function& callee, uint32_t site) const;

  // Events of native code. The first of each pair comes before the VM resumes, which may not
  // return.
  /// How many of the instructions that follow the interpreter may record.
  int32_t onMiss(InstalledRegion& region, uint32_t exit);
  void afterMiss(InstalledRegion& region, uint32_t exit);
  void onHot(InstalledRegion& region);
  void afterHot(InstalledRegion& region);
  /// The region was invalidated or evicted.
  void onDropped(InstalledRegion& region);

  // Events of the session, for a site that wants a reply.
  /// `replaced` is the region that the site had, if any.
  void onInstalled(Site& site, InstalledRegion* replaced);
  /// No code comes, for a reason that says nothing about the request. That uses up no try.
  static void onUnanswered(Site& site);
  /// Something that the code assumed changed while it was on its way.
  void onOutdated(Site& site);
  static void onRefused(Site& site);
  /// Lets the sites that rest count again, if what they wait for may have come.
  void wakeIfDue();

  /// Pays for the thread's CPU time while it lives. Of nested ones, the outermost does.
  class Spending {
   public:
    explicit Spending(Policy& policy);
    ~Spending();
    Spending(const Spending&) = delete;
    Spending& operator=(const Spending&) = delete;

   private:
    Policy& policy_;
    bool isOutermost_;
    Duration start_;
  };
  void spend(Duration amount);

  tierup_costs costs;

 private:
  bool canAfford(Duration balance);
  bool canAffordFor(const Site& site, Duration balance);
  /// How many runs, each of which is interpreted and costs this many more picoseconds, lose about
  /// what compiling the function takes. 0 with no budget.
  [[nodiscard]] uint64_t runsToRepay(const Function& function, uint32_t extra) const;
  [[nodiscard]] Duration creditOfProven(const Function& function,
                                        uint64_t instructionsPerHit) const;
  tierup_action count(Site& site);
  tierup_action recall(Site& site);
  tierup_action profile(Site& site);
  tierup_action queue(Site& site, uint64_t hitsToAsk);
  tierup_action ask(Site& site);
  /// False if the request must wait. Otherwise the site is in this phase, or has its reply.
  bool request(Site& site, Phase phase, bool acceptsFirstTier);
  bool delaysContinuation(Site& site) const;
  tierup_action wait(Site& site);
  tierup_action awaitReply(Site& site);
  tierup_action waitOrRest(Site& site);
  /// For a site with no code and no request: a short profile, after this many hits.
  void profileAgain(Site& site, int32_t delay) const;
  void startOver(Site& site) const;

  void collectWinnings(InstalledRegion& region, int64_t count);
  void collectAllWinnings();
  void judgeExits(InstalledRegion& region);
  void recompile(InstalledRegion& region, uint32_t exit);
  void suspend(InstalledRegion& region);

  tierup_vm& vm_;
  Process& process_;
  uint64_t unpaidRecords_ = 0;
  bool isSpending_ = false;
  Duration nextCollection_{};
  /// One site that waits does not rest, since the others are woken only at a safe point.
  struct Watch {
    uint32_t function = 0;
    uint32_t site = 0;
    Duration until{};

    [[nodiscard]] bool isKeptBy(const Site& other) const;
  } watch_;
  bool hasSleepers_ = false;
  Duration nextWake_{};
};

/// What a number of things cost, at a price of tierup_costs.
inline Duration priceOf(uint64_t count, uint32_t picoseconds) {
  return Duration(count * picoseconds / 1000);
}

}  // namespace tierup::sdk
