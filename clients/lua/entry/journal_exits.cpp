#include "clients/lua/entry/journal_exits.h"

#include "clients/lua/entry/journal_words.h"
#include "clients/lua/vm/bytecode.h"
#include "clients/sdk/observations.h"

namespace tierup::lua {
namespace {

using sdk::ExitCause;

class Examiner {
 public:
  explicit Examiner(const tierup_exit_state& exit)
      : exit_(exit),
        thread_(static_cast<lua_State*>(exit.context)),
        root_(static_cast<CallInfo*>(exit.frame)),
        proto_(static_cast<Function*>(exit.innermost.function)->proto),
        place_(Place::fromOffset(exit.innermost.offset)),
        i_(proto_->code[place_.pc]),
        opcode_(GET_OPCODE(i_)) {}

  [[nodiscard]] ExitCause run() const {
    if (exit_.kind == TIERUP_EXIT_INTERRUPT) {
      return ofInterrupt();
    }
    return exit_.kind == TIERUP_EXIT_SPECULATION ? ofFailedGuard() : ExitCause();
  }

 private:
  /// Null unless the instruction is about to call a Lua function.
  [[nodiscard]] const Proto* callee() const {
    if (opcode_ != OP_CALL && opcode_ != OP_TAILCALL) {
      return nullptr;
    }
    const TValue* value = s2v(root_->func.p + exit_.innermost.base + localOf(GETARG_A(i_)));
    return ttisLclosure(value) ? clLvalue(value)->p : nullptr;
  }

  /// Whether the instruction's translation leaves a due collection to the interpreter.
  [[nodiscard]] bool allocates() const {
    return opcode_ == OP_NEWTABLE || opcode_ == OP_CLOSURE || opcode_ == OP_CONCAT ||
           ((opcode_ == OP_CALL || opcode_ == OP_TAILCALL) && callee() == nullptr);
  }

  [[nodiscard]] ExitCause ofTrap() const {
    if (root_->u.l.trap == static_cast<int>(Trap::CodeDropped)) {
      return {TIERUP_REASON_DROPPED};
    }
    return ExitCause::stated(root_->u.l.trap == static_cast<int>(Trap::VariableEdited)
                                 ? "the debug library changed a local or an upvalue"
                                 : "Lua's stack was resized during a call, and so moved");
  }

  [[nodiscard]] ExitCause ofInterrupt() const {
    if (thread_->hookmask != 0) {
      return ExitCause::stated(thread_->blocking_hooks != 0 ? "a debug hook was set"
                                                            : "a count hook was due");
    }
    if (root_->u.l.trap != 0) {
      return ofTrap();
    }
    if (opcode_ == OP_SETUPVAL) {
      return ExitCause::stated("an upvalue was assigned that native code had taken for a constant");
    }
    if (allocates()) {
      return ExitCause::stated(G(thread_)->GCdebt > 0 ? "a step of the garbage collector was due"
                                                      : "Memory ran out");
    }
    return ExitCause::stated("a call needed more room than Lua's stack had");
  }

  [[nodiscard]] ExitCause ofFailedGuard() const {
    if (opcode_ == OP_VARARG && GETARG_C(i_) == 0) {
      return otherCount("the '...' had", root_->u.l.nextraargs);
    }
    if (takesOpenResults(i_) && !place_.isCounted()) {
      const StackValue* first =
          root_->func.p + exit_.innermost.base + localOf(firstOpenResult(proto_->code + place_.pc));
      return otherCount("a call or '...' gave", thread_->top.p - first);
    }
    if (exit_.is_inlined && opcode_ >= OP_RETURN && opcode_ <= OP_RETURN1) {
      return ExitCause::stated(
          "the function returned another number of values than its caller was compiled for");
    }
    const Proto* called = callee();
    return called != nullptr ? ExitCause{TIERUP_REASON_MET, nameOfFunction(called)} : ExitCause();
  }

  static ExitCause otherCount(const std::string& lead, ptrdiff_t count) {
    return ExitCause::stated(lead + " " + std::to_string(count) +
                             (count == 1 ? " value" : " values") +
                             ", and the code was compiled for another number");
  }

  const tierup_exit_state& exit_;
  const lua_State* thread_;
  const CallInfo* root_;
  const Proto* proto_;
  Place place_;
  Instruction i_;
  OpCode opcode_;
};

}  // namespace

void describeExit(const tierup_exit_state* exit, tierup_entry* entry) {
  Examiner(*exit).run().writeTo(entry);
}

}  // namespace tierup::lua
