// What the Lua client keeps for a prototype that got warm.
#pragma once

#include <map>
#include <vector>

#include "clients/lua/memory/ledger.h"
#include "clients/lua/profile/constructors.h"
#include "clients/lua/profile/field_sites.h"
#include "clients/lua/runtime/table_template.h"
#include "clients/lua/vm/flow.h"
#include "clients/lua/vm/types.h"
#include "clients/sdk/distrusted.h"
#include "clients/sdk/divisors.h"
#include "clients/sdk/tierup.h"

namespace tierup::lua {

class Jit;

class Function {
 public:
  /// A register that a loop computes with, and the types it had at the loop's header.
  struct LoopInput {
    int reg;
    Types seen;
  };

  Function(Jit& owner, Proto* prototype);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  /// Makes the prototype cold again, while its state lives on.
  void release();
  /// The most that a prototype's Function takes before it has code.
  static size_t bytesToWarm(const Proto* proto);

  /// Null if the prototype is not warm.
  static Function* of(const Proto* proto) { return static_cast<Function*>(proto->function); }

  [[nodiscard]] const tierup_profile& profile(int pc) const { return handle->profile[pc]; }
  std::vector<LoopInput>& loopInputs(int header);
  /// For an OP_NEWTABLE.
  const TableTemplate& tableTemplate(int pc);

  Jit& jit;
  Proto* const proto;
  const Flow flow;
  /// With many constructors and closures, it would have too much code.
  const bool allocatesInline;
  tierup_function* const handle;
  /// The symbol for the bytecode's address.
  const uint32_t position;
  FieldSites fields;
  /// The symbol for the address of their caches.
  const uint32_t caches;
  /// The closures that ran it, and what each of their upvalues was, as symbols.
  tierup_distribution closures{};
  std::vector<tierup_distribution> upvalues;
  /// Instructions that get their generic translation, whatever the profile says.
  sdk::Distrusted distrusted;
  sdk::Divisors divisors;
  /// By OP_NEWTABLE.
  std::map<int, LaterFields> laterFields;
  /// The instruction recorded last, to tell which way a branch went.
  int lastRecorded = -1;
  /// How many of its instructions have been recorded.
  int seenCount = 0;
  bool wasTranslated = false;

 private:
  std::map<int, std::vector<LoopInput>> loopInputs_;
  /// By OP_NEWTABLE and later keys. Code may still use those of older profiles.
  std::map<std::pair<int, std::vector<uint32_t>>, TableTemplate> templates_;
  /// The SDK's tables.
  ledger::Charge charge_;
};

}  // namespace tierup::lua
