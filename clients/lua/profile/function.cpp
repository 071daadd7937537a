#include "clients/lua/profile/function.h"

#include <algorithm>

#include "clients/lua/library/text.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/runtime/frames.h"

namespace tierup::lua {
namespace {

constexpr size_t kTableBytes = sizeof(tierup_site) + sizeof(tierup_profile);

bool hasFewAllocations(const Proto* proto) {
  constexpr int kMost = 32;
  const auto makesTable = [](Instruction i) { return GET_OPCODE(i) == OP_NEWTABLE; };
  return proto->sizep + std::count_if(proto->code, proto->code + proto->sizecode, makesTable) <=
         kMost;
}

}  // namespace

Function::Function(Jit& owner, Proto* prototype)
    : jit(owner),
      proto(prototype),
      flow(prototype),
      allocatesInline(hasFewAllocations(prototype)),
      handle(tierup_function_new(jit.vm(), this, proto->sizecode, 0,
                                 proto->is_vararg != 0 ? nullptr : &proto->entry)),
      position(tierup_symbol_new(jit.vm(), reinterpret_cast<uintptr_t>(proto->code))),
      fields(prototype),
      caches(tierup_symbol_new(jit.vm(), reinterpret_cast<uintptr_t>(fields.caches()))),
      upvalues(proto->sizeupvalues),
      divisors(jit.vm()),
      charge_((proto->sizecode * kTableBytes) + fields.bytes()) {
  proto->function = this;
  proto->sites = handle->sites;
  if (proto->is_vararg != 0) {
    proto->entry = enterVararg;
  }
  proto->has_prologue =
      (flow.pinned(entryPc(proto)) & registerRange(0, proto->numparams)).any() ? 1 : 0;
}

void Function::release() {
  tierup_function_free(handle);
  tierup_symbol_kill(jit.vm(), position);
  tierup_symbol_kill(jit.vm(), caches);
  divisors.release();
  for (const auto& [key, model] : templates_) {
    tierup_symbol_kill(jit.vm(), model.symbol);
    jit.audit().forget(model);
    jit.releaseKeys(model);
  }
  proto->function = nullptr;
  proto->sites = nullptr;
  proto->entry = tierup_interpret;
}

size_t Function::bytesToWarm(const Proto* proto) {
  return sizeof(Function) + (proto->sizecode * std::max(kTableBytes, Flow::kBytesToAnalyse));
}

std::vector<Function::LoopInput>& Function::loopInputs(int header) {
  const auto [entry, isNew] = loopInputs_.try_emplace(header);
  if (isNew) {
    for (const int reg : flow.loopInputs(header)) {
      entry->second.push_back({reg, 0});
    }
  }
  return entry->second;
}

const TableTemplate& Function::tableTemplate(int pc) {
  const bool wasWasteful =
      !tierup_symbol_is_alive(jit.vm(), jit.audit().symbol()) ||
      std::any_of(templates_.lower_bound({pc, {}}), templates_.lower_bound({pc + 1, {}}),
                  [&](const auto& entry) {
                    return !tierup_symbol_is_alive(jit.vm(), entry.second.symbol);
                  });
  std::vector<TString*> laterKeys;
  std::vector<uint32_t> symbols;
  if (const auto fields = laterFields.find(pc); fields != laterFields.end() && !wasWasteful) {
    for (const std::string& name : fields->second.usualNames()) {
      if (TString* key = findString(G(jit.mainThread()), name.data(), name.size())) {
        laterKeys.push_back(key);
        symbols.push_back(jit.heap().symbolOf(obj2gco(key)));
      }
    }
  }
  TableTemplate& model =
      templates_.try_emplace({pc, symbols}, jit.mainThread(), proto, pc, laterKeys).first->second;
  if (model.symbol == 0) {
    jit.holdKeys(model);
    model.symbol = tierup_symbol_new(jit.vm(), reinterpret_cast<uintptr_t>(&model));
  }
  return model;
}

}  // namespace tierup::lua
