// The least that a VM needs: native code for loops, one frame at a time. Such code offers no call
// for inlining, has no `allocate` and never re-enters the VM; it exits to the interpreter instead.
// Sites and offsets are both instruction numbers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clients/sdk/distrusted.h"
#include "clients/sdk/translation.h"

namespace tierup::sdk {

struct LoopPlace {
  int pc;

  static LoopPlace fromOffset(uint32_t offset) { return {static_cast<int>(offset)}; }
  [[nodiscard]] uint32_t offset() const { return pc; }
};

/// A tierup_vm with its callbacks and frame helpers filled in. It must outlive its functions.
class LoopVm {
 public:
  /// The number of the first of the VM's own helpers.
  static constexpr uint32_t kFirstHelper = 5;

  /// Uses the description's name, types, slot layout and memory classes.
  LoopVm(const tierup_description& description, std::initializer_list<tierup_helper> helpers);

  /// Null if the JIT is off.
  [[nodiscard]] tierup_vm* get() const { return vm_.get(); }

 private:
  std::unique_ptr<tierup_description> description_;
  std::unique_ptr<tierup_vm, decltype(&tierup_vm_free)> vm_{nullptr, tierup_vm_free};
};

/// A function of a LoopVm.
class LoopFunction {
 public:
  LoopFunction(const LoopVm& vm, uint32_t instructions)
      : vm_(vm.get()), instructions_(instructions) {
    if (vm_ != nullptr) {
      position_ = tierup_symbol_new(vm_, 0);
      function_ = tierup_function_new(vm_, this, instructions, 0, nullptr);
    }
  }
  virtual ~LoopFunction() {
    if (vm_ != nullptr) {
      tierup_function_free(function_);
      tierup_symbol_kill(vm_, position_);
    }
  }
  LoopFunction(const LoopFunction&) = delete;
  LoopFunction& operator=(const LoopFunction&) = delete;

  /// For each jump back to the start of a loop. If true, call `run` next.
  bool hasCodeAt(uint32_t pc) {
    if (function_ == nullptr || --function_->sites[pc].countdown >= 0) {
      return false;
    }
    const tierup_action action = tierup_site_reached(function_, pc, pc, false);
    isRecording_ = action == TIERUP_RECORD;
    return action == TIERUP_RUN;
  }

  /// Runs native code on the locals and operand stack in `slots`, and gives the instruction with
  /// which the interpreter goes on. `frame` is what the `frame` op gives.
  uint32_t run(uint32_t pc, void* slots, void* frame = nullptr) {
    slots_ = slots;
    stop_ = pc;
    while (function_->sites[stop_].code(this, frame, slots) == kLinked && hasCodeAt(stop_)) {
    }
    return stop_;
  }

  /// While true, call `record` before each instruction.
  [[nodiscard]] bool isRecording() const { return isRecording_; }
  /// Counts a run of the instruction under a key, which usually packs its operands' types.
  void record(uint32_t pc, uint32_t key) {
    tierup_profile* seen = tierup_record(function_, pc);
    isRecording_ = seen != nullptr;
    if (isRecording_) {
      tierup_observe(function_, &seen->types, key);
    }
  }
  /// Adds to the `results` of the instruction's profile.
  void recordResults(uint32_t pc, uint32_t bits) {
    tierup_observe_bits(function_, &function_->profile[pc].results, bits);
  }

  [[nodiscard]] tierup_vm* vm() const { return vm_; }
  [[nodiscard]] const tierup_profile& profile(uint32_t pc) const { return function_->profile[pc]; }
  /// A guard of this instruction keeps failing, so its translation should do without.
  [[nodiscard]] bool isDistrusted(uint32_t pc) const {
    return distrusted_.contains(static_cast<int>(pc));
  }

 protected:
  /// Runs a LoopTranslator; or submits the function's translations, then calls `finish`.
  virtual void translate() = 0;

  /// `depthAt(pc)` is the height of the operand stack.
  template <typename DepthAt>
  void finish(const Outline& outline, const std::string& name, uint32_t locals, DepthAt depthAt) {
    endFunction(vm_, outline, shapeOf(name, locals),
                [&](uint32_t pc) { return pointWith(locals, depthAt(pc)); });
  }

 private:
  friend class LoopVm;
  friend class LoopTranslator;
  enum Status : uint8_t { kExited, kLinked };

  static LoopFunction& of(void* pointer) { return *static_cast<LoopFunction*>(pointer); }

  /// Every local counts as live everywhere.
  static ResumePoint pointWith(uint32_t locals, uint32_t stackDepth) {
    ResumePoint point{.stackDepth = stackDepth};
    point.setLive(0, locals);
    return point;
  }
  [[nodiscard]] tierup_shape shapeOf(const std::string& name, uint32_t locals) const {
    return {name.c_str(), locals, 0, position_, 0};
  }

  /// Returns to `run`, which counts a hit of the next site as the interpreter would.
  static tierup_code link(void* context, int64_t pc) {
    of(context).stop_ = static_cast<uint32_t>(pc);
    return [](void*, void*, void*) -> int64_t { return kLinked; };
  }

  static tierup_callbacks callbacks() {
    tierup_callbacks all{};
    all.translate = [](void* function) {
      of(function).translate();
      return true;
    };
    all.slots = [](void* context, void*) { return of(context).slots_; };
    all.resume = [](void* context, void*, const tierup_exit* exit) -> int64_t {
      of(context).stop_ = exit->frames[0].offset;
      of(context).isRecording_ = exit->record;
      return kExited;
    };
    all.distrust = [](void* function, uint32_t pc) {
      return of(function).distrusted_.add(static_cast<int>(pc));
    };
    return all;
  }

  tierup_vm* vm_;
  uint32_t instructions_;
  tierup_function* function_ = nullptr;
  uint32_t position_ = 0;
  bool isRecording_ = false;
  void* slots_ = nullptr;
  uint32_t stop_ = 0;
  Distrusted distrusted_;
};

inline LoopVm::LoopVm(const tierup_description& description,
                      std::initializer_list<tierup_helper> helpers)
    : description_(std::make_unique<tierup_description>(description)) {
  if (!tierup_init()) {
    return;
  }
  const tierup_callbacks callbacks = LoopFunction::callbacks();
  vm_.reset(tierup_vm_new(description_.get(), &callbacks, nullptr));

  tierup_trust_link(get());

  uint32_t next = 0;
  const auto add = [&](const char* name, const char* parameters, char result, Role role,
                       void* address) {
    addHelper(get(), {name, parameters, result, role, 0, 0, address, false, false, 0});
    return next++;
  };
  void* const nothing = addressOf(+[] {});
  description_->link = add("link", "ii", 'i', kNeedsFrames, addressOf(LoopFunction::link));
  description_->save_position = add("save_position", "iii", '-', kPlain, nothing);
  description_->push_frame = add("push_frame", "iiiii", 'i', kPlain, nothing);
  description_->restore_frame = add("restore_frame", "ii", '-', kPlain, nothing);
  description_->skipped_allocation = add("skipped_allocation", "i", '-', kPlain, nothing);
  description_->interrupt_offset = description_->interrupt_mask = 0;
  for (const tierup_helper& helper : helpers) {
    addHelper(get(), helper);
  }
}

}  // namespace tierup::sdk
