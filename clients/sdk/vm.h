// All that the SDK keeps for one VM.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "clients/sdk/body.h"
#include "clients/sdk/function.h"
#include "clients/sdk/journal.h"
#include "clients/sdk/link_watch.h"
#include "clients/sdk/messages.h"
#include "clients/sdk/policy/policy.h"
#include "clients/sdk/process.h"
#include "clients/sdk/regions.h"
#include "clients/sdk/session.h"
#include "clients/sdk/stats.h"
#include "clients/sdk/symbols.h"
#include "clients/sdk/tierup.h"
#include "clients/sdk/transport/thread_state.h"
#include "clients/sdk/warm_start.h"

struct tierup_vm {
  tierup::sdk::Process& process;
  const tierup_description& description;
  tierup_callbacks callbacks;
  void* user;
  tierup::sdk::Additions additions;
  std::vector<void*> helpers;
  tierup::sdk::LinkWatch linkWatch{*this};

  tierup_body body;
  tierup::sdk::FunctionEncoder encoder;
  /// The first that the SDK itself found in the VM's use of it.
  std::string mistake;
  tierup::sdk::Stats stats;
  tierup::sdk::Policy policy{*this};
  tierup::sdk::Symbols symbols;
  std::unordered_map<uint32_t, std::unique_ptr<tierup::sdk::Function>> functions;
  uint32_t lastFunction = 0;
  uint32_t entriesSincePoll = 0;
  tierup::sdk::Journal journal{*this};
  tierup::sdk::Regions regions{*this};
  tierup::sdk::Session session{*this};
  tierup::sdk::WarmStart warmStart{*this};

  /// Null if it was freed.
  [[nodiscard]] tierup::sdk::Function* findFunction(uint32_t id) const {
    const auto found = functions.find(id);
    return found == functions.end() ? nullptr : found->second.get();
  }
};
