// The translator skeleton for a stack machine with calls. A frame is only an operand stack, and a
// callee's starts at the call's operands. Sites and offsets are both instruction numbers.
#pragma once

#include <functional>
#include <utility>

#include "clients/sdk/loop_jit.h"
#include "clients/sdk/translator.h"

namespace tierup::sdk {

/// The translation of one instruction, which takes its operands from the top of the stack. Unless
/// told otherwise, it goes on at the next.
class StackStep : public Tracelet<LoopPlace> {
 public:
  /// What a StackTranslator knows of the instruction.
  struct Start {
    tierup_vm* vm;
    Outline& outline;
    int pc;
    int depth;
    const tierup_profile& profile;
  };

  StackStep(const Start& start, int operands)
      : Tracelet(start.vm, start.outline, {start.pc}, start.profile.count),
        profile_(start.profile),
        base_(start.depth - operands),
        operands_(operands) {
    begin({start.pc}, LoopPlace{start.pc + 1});
  }

  /// Follows the last op.
  void finish() {
    goToNext();
    submit();
  }

  [[nodiscard]] const tierup_profile& profile() const { return profile_; }
  /// Operand 0 is the lowest. They stay on the stack until `drop` or `give`.
  Val operand(int n) { return getSlot(base_ + n); }
  Val operandAddress(int n) { return emit(Opcode::SlotAddress, {base_ + n}); }
  /// Pops the operands from this one on.
  void drop(int first = 0) {
    for (int n = first; n < operands_; ++n) {
      op(Opcode::Pop);
    }
  }
  /// Puts a result in the place of the operands.
  void give(Val result) {
    drop();
    op(Opcode::Push, result);
  }
  /// Leaves the instruction to the interpreter.
  void leave(ExitKind kind = ExitKind::Interrupt) {
    exit(kind);
    end();
  }
  /// As `dispatchOn` the profile's `targets`. Exits for a target that has no path.
  void dispatchOnTargets(const std::function<Path(uint32_t key)>& plan) {
    if (!dispatchOn(profile_.targets, plan)) {
      leave(ExitKind::Speculation);
    }
  }

  /// A call whose operands become the callee's first slots, and give way to its result. It is
  /// offered for inlining, or else made by a helper that needs the frames. Native code goes on
  /// after that helper only if a field of the region's frame is 0: the VM must set it when code is
  /// invalidated, and when the stack moves. Needs a `push_frame` that takes the closure.
  void callFunction(const tierup_function& callee, Val closure, uint32_t helper,
                    std::initializer_list<Val> arguments, Field mustExit) {
    const LoopPlace after{pc() + 1};
    const Label returned = newLabel();
    op(Opcode::GiveClosure, closure);
    emit(Opcode::InlineCall, {callee.id, base_, base_, 1, 0, 0, raw(returned), raw(returned)});
    countCall(share());
    emit(Opcode::CallVm, {helper, base_, base_ + operands_}, arguments);
    drop(1);
    at(after);
    guard(equal(load(mustExit, frame()), 0), ExitKind::Interrupt);
    goTo(after);
    place(returned);
    drop(1);
    continueAt(after);
  }

  /// Returns a value. An inlined frame gives it to its caller. The region's own puts it in slot 0,
  /// runs `popFrame`, and ends with the status.
  void returnFromFunction(Val result, uint32_t stackClass, int64_t status, const Path& popFrame) {
    op(Opcode::InlineReturn, result);
    store({Width::Value, stackClass}, emit(Opcode::SlotAddress, {0}), result);
    popFrame();
    returnValue(integer(status));
    end();
  }

  /// The payload of this frame's closure. The region's own frame has it in this field.
  Val closure(Field inFrame) {
    return select(op(Opcode::IsInlined), unbox(op(Opcode::OwnClosure)), load(inFrame, frame()));
  }

 private:
  const tierup_profile& profile_;
  int base_;
  int operands_;
};

class StackTranslator : private Translator<LoopPlace> {
 public:
  using Translate = std::function<void(const StackStep::Start&)>;

  /// `depthAt(pc)` is the height of the stack before an instruction.
  StackTranslator(tierup_vm* vm, const tierup_function& function, size_t instructions,
                  std::function<int(int pc)> depthAt, const Distrusted& distrusted = kNone)
      : Translator(vm, function, static_cast<int>(instructions), distrusted),
        vm_(vm),
        function_(function),
        depthAt_(std::move(depthAt)) {}

  /// `translate` makes and finishes a StackStep, or a chain of them, for each instruction that has
  /// run. `position` is the symbol whose value `save_position` gets.
  void run(const char* name, uint32_t position, Translate translate) {
    translate_ = std::move(translate);
    Translator::run({name, 0, 0, position, 0});
  }

 private:
  static inline const Distrusted kNone;

  void translateAt(LoopPlace place) override {
    translate_({vm_, outline(), place.pc, depthAt_(place.pc), function_.profile[place.pc]});
  }
  [[nodiscard]] ResumePoint pointAt(LoopPlace place) const override {
    return {{}, static_cast<uint32_t>(depthAt_(place.pc))};
  }

  tierup_vm* vm_;
  const tierup_function& function_;
  std::function<int(int)> depthAt_;
  Translate translate_;
};

}  // namespace tierup::sdk
