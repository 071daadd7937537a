#include "clients/lua/vm/flow.h"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace tierup::lua {
namespace {

template <typename Visit>
void forEachSuccessor(const Proto* proto, int pc, const Visit& visit) {
  const Successors successors = successorsOf(proto, pc);
  for (const int successor : {successors.next, successors.jump}) {
    if (successor >= 0) {
      visit(successor);
    }
  }
  if (isBinaryArithmetic(GET_OPCODE(proto->code[pc]))) {
    visit(pc + 1);
  }
}

bool grow(Registers& set, const Registers& more) {
  const Registers before = set;
  return (set |= more) != before;
}

}  // namespace

Flow::Flow(const Proto* proto) : proto_(proto), facts_(proto->sizecode) {
  findLeaders();
  std::vector<Sets> sets(facts_.size());
  findNamedRegisters(sets);
  findOpenRegisters(sets);
  findLiveAndPinnedRegisters(sets);

  std::unordered_map<Registers, uint32_t> indices;
  const auto indexOf = [&](const Registers& set, uint32_t likely) {
    if (likely < sets_.size() && sets_[likely] == set) {
      return likely;
    }
    const auto [entry, isNew] = indices.try_emplace(set, sets_.size());
    if (isNew) {
      sets_.push_back(set);
    }
    return entry->second;
  };
  for (size_t pc = 0; pc < facts_.size(); ++pc) {
    const Facts& before = facts_[pc - (pc > 0 ? 1 : 0)];
    facts_[pc].live = indexOf(sets[pc].live, before.live);
    facts_[pc].pinned = indexOf(sets[pc].pinned, before.pinned);
    facts_[pc].open = indexOf(sets[pc].open, before.open);
  }
}

Registers Flow::capturedBy(int pc) const {
  Registers captured;
  if (GET_OPCODE(proto_->code[pc]) == OP_CLOSURE) {
    const Proto* child = proto_->p[GETARG_Bx(proto_->code[pc])];
    for (const Upvaldesc& upvalue : std::span(child->upvalues, child->sizeupvalues)) {
      if (upvalue.instack != 0) {
        captured.set(upvalue.idx);
      }
    }
  }
  return captured;
}

void Flow::findLeaders() {
  const auto markLoop = [&](int header, int start, int end) {
    facts_[header].loopStart = start;
    facts_[header].loopEnd = std::max(facts_[header].loopEnd, end);
  };
  for (int pc = 0; pc < proto_->sizecode; ++pc) {
    const auto [next, jump] = successorsOf(proto_, pc);
    const OpCode op = GET_OPCODE(proto_->code[pc]);
    if (op == OP_LFALSESKIP) {
      facts_[next].isLeader = true;
    }
    if (jump < 0) {
      continue;
    }
    facts_[jump].isLeader = true;
    if (next >= 0) {
      facts_[next].isLeader = true;
    }
    if (jump <= pc) {
      markLoop(jump, jump, pc);
    }
    // A generic loop is entered at its call, which therefore heads it in a whole function.
    if (op == OP_TFORLOOP) {
      markLoop(pc - 1, jump, pc);
    }
  }
}

void Flow::findNamedRegisters(std::vector<Sets>& sets) const {
  std::vector<int> change(facts_.size() + 1);
  for (const LocVar& variable : std::span(proto_->locvars, proto_->sizelocvars)) {
    ++change[variable.startpc];
    --change[variable.endpc];
  }
  int named = 0;
  for (size_t pc = 0; pc < facts_.size(); ++pc) {
    named += change[pc];
    sets[pc].live = registerRange(0, named);
  }
}

void Flow::findOpenRegisters(std::vector<Sets>& sets) const {
  for (bool changed = proto_->sizep > 0; changed;) {
    changed = false;
    for (int pc = 0; pc < proto_->sizecode; ++pc) {
      const Instruction i = proto_->code[pc];
      Registers after = sets[pc].open | capturedBy(pc);
      if (GET_OPCODE(i) == OP_CLOSE) {
        after &= registerRange(0, GETARG_A(i));
      }
      forEachSuccessor(proto_, pc, [&](int successor) {
        changed |= grow(sets[successor].open, after) && successor <= pc;
      });
    }
  }
}

void Flow::findLiveAndPinnedRegisters(std::vector<Sets>& sets) const {
  const Registers own = registerRange(0, proto_->maxstacksize);
  for (bool changed = true; changed;) {
    changed = false;
    for (int pc = proto_->sizecode - 1; pc >= 0; --pc) {
      const RegisterUse use = registerUseOf(proto_, pc);
      Registers live;
      Registers pinned = capturedBy(pc);
      forEachSuccessor(proto_, pc, [&](int successor) {
        live |= sets[successor].live;
        pinned |= sets[successor].pinned;
      });
      Sets& here = sets[pc];
      const bool isLiveNew = grow(here.live, ((live & ~use.kills) | use.reads) & own);
      const bool isPinnedNew = grow(here.pinned, (pinned & ~use.kills) | here.open);
      changed |= (isLiveNew || isPinnedNew) && isLoopHeader(pc);
    }
  }
}

std::vector<int> Flow::loopInputs(int header) const {
  Registers used;
  for (int pc = facts_[header].loopStart; pc <= facts_[header].loopEnd; ++pc) {
    const Instruction i = proto_->code[pc];
    const OpCode op = GET_OPCODE(i);
    const bool keepsLowerRegisters = op == OP_NEWTABLE || op == OP_CLOSURE || op == OP_CONCAT ||
                                     op == OP_CALL || op == OP_TAILCALL || op == OP_TFORPREP ||
                                     op == OP_TFORCALL;
    used |= registerUseOf(proto_, pc).reads & registerRange(keepsLowerRegisters ? GETARG_A(i) : 0);
  }
  used &= live(header) & ~pinned(header);
  std::vector<int> inputs;
  for (int reg = 0; reg < proto_->maxstacksize; ++reg) {
    if (used[reg]) {
      inputs.push_back(reg);
    }
  }
  return inputs;
}

bool Flow::assignsWhileOpen(int pc, int reg) const {
  std::vector<bool> isSeen(facts_.size());
  std::vector<int> work{pc};
  while (!work.empty()) {
    const int next = work.back();
    work.pop_back();
    if (isSeen[next] || (next != pc && !open(next)[reg])) {
      continue;
    }
    isSeen[next] = true;
    if (registerUseOf(proto_, next).writes[reg]) {
      return true;
    }
    forEachSuccessor(proto_, next, [&](int successor) { work.push_back(successor); });
  }
  return false;
}

}  // namespace tierup::lua
