// Describes the VM and its frames, records its profile, and enters native code.
#include "jit.h"

namespace jit {

constexpr int kMaxInlined = 8;
/// An inlined call does not test the depth, so native code stays clear of the last frames.
constexpr int kNativeFrames = Vm::kMaxFrames - kMaxInlined - 1;

constexpr tierup_type kTypes[] = {
    {"nil", TIERUP_REP_NONE, Nil},          {"false", TIERUP_REP_NONE, False},
    {"true", TIERUP_REP_NONE, True},        {"closure", TIERUP_REP_INT, Closure, true},
    {"class", TIERUP_REP_INT, Class, true}, {"instance", TIERUP_REP_INT, Instance, true},
    {"cell", TIERUP_REP_INT, Cell, true},   {"number", TIERUP_REP_FLOAT, Number}};
constexpr tierup_memory_class kClasses[] = {
    {"fixed", /*is_constant=*/true}, {"items"}, {"globals"}, {"frames"}, {"heap"}};
constexpr tierup_description kDescription{.name = "classvm",
                                          .types = kTypes,
                                          .type_count = std::size(kTypes),
                                          .classes = kClasses,
                                          .class_count = std::size(kClasses),
                                          .save_position = kSave,
                                          .push_frame = kPush,
                                          .restore_frame = kRestore,
                                          .link = kLink,
                                          .skipped_allocation = kSkip};

uint32_t symbolFor(void* address) { return tierup_symbol_new(service, uintptr_t(address)); }
uint32_t symbolOf(Object* it) { return it->symbol != 0 ? it->symbol : it->symbol = symbolFor(it); }

/// Counts a hit in the innermost frame, and gives the code to go on with. This is also `link`.
tierup_code codeAt(void* /*context*/, int64_t pc) {
  const Function& function = functionOf(vm.frame->closure);
  vm.frame->at = &function.code[pc];
  if (pc == 0 && vm.frame[-1].isRecording) {
    tierup_expect_call(function.handle, 0);
  }
  if (--function.handle->sites[pc].countdown < 0) {
    const tierup_action action = tierup_site_reached(function.handle, pc, pc, false);
    vm.frame->isRecording = action == TIERUP_RECORD;
    vm.frame->isStale = false;
    vm.stackLimit = tierup_stack_limit();
    if (action == TIERUP_RUN && vm.frame < &vm.frames[kNativeFrames] &&
        uintptr_t(__builtin_frame_address(0)) > vm.stackLimit) {
      return function.handle->sites[pc].code;
    }
  }
  return [](void*, void*, void*) -> int64_t { return kInterpret; };
}

bool enter() {
  const int64_t pc = vm.frame->at - functionOf(vm.frame->closure).code.data();
  return service != nullptr && codeAt(&vm, pc)(&vm, vm.frame, vm.frame->slots) == kReturned;
}

/// After an exit. The SDK has written the slots; the first frame is real, and the rest inlined.
int64_t resume(void* /*context*/, void* first, const tierup_exit* exit) {
  auto* frames = static_cast<Frame*>(first);
  for (size_t n = 0; n < exit->frame_count; ++n) {
    const auto& [function, pc, base, word] = exit->frames[n];
    vm.frame = &frames[n];
    frames[n] = {n == 0 ? frames->closure : static_cast<const Value*>(exit->closures)[n].pointer(),
                 frames->slots + base, &static_cast<Function*>(function)->code[pc], exit->record};
  }
  return exit->out_of_memory ? throw std::bad_alloc() : kInterpret;
}

constexpr Field inFrame(int64_t offset) { return {Width::I64, kFrames, offset}; }

/// A routine: (frame, the function's `codeSymbol`, pc)
void savePosition(Emitter& e) {
  e.store(inFrame(offsetof(Frame, at)), e.param(0), e.param(1) + e.param(2) * sizeof(Instruction));
  e.returnValue(e.integer(0));
}

/// (context, the caller's frame, slots, frame size, word, closure) -> the new frame
void pushFrame(Emitter& e) {
  const Val frame = e.param(1) + sizeof(Frame);
  e.store(inFrame(offsetof(Frame, closure)), frame, e.unbox(e.param(5, Rep::Value)));
  e.store(inFrame(offsetof(Frame, slots)), frame, e.param(2));
  e.store(inFrame(offsetof(Frame, isRecording)), frame, e.integer(0));  // And `isStale`.
  e.store(kVmFrame, e.context(), frame);
  e.returnValue(frame);
}

/// (context, frame)
void restoreFrame(Emitter& e) {
  e.store(kVmFrame, e.context(), e.param(1));
  e.returnValue(e.integer(0));
}

/// (slots, closure, the address of its function's `entry`)
void callDirectly(Emitter& e) {
  const Val self = e.context(), slots = e.param(0), zero = e.integer(0);
  const Val closure = e.param(1, Rep::Value);
  const Val frame = e.call(kPush, {self, e.load(kVmFrame, self), slots, zero, zero, closure});
  const Val hasRoom =
      both(below(frame, self + (offsetof(Vm, frames) + (kNativeFrames * sizeof(Frame)))),
           below(e.load(inFrame(offsetof(Vm, stackLimit)), self), e.op(Opcode::StackPointer)));
  const Variable code = e.newVariable(Rep::Int);
  e.write(code, e.load(inFrame(0), e.param(2)));
  e.when(!hasRoom, Likelihood::Rare, [&] { e.write(code, e.call(kLink, {self, zero})); });
  const Val status = e.op(Opcode::CallNative, e.read(code), frame, slots);
  e.when(equal(status, kInterpret), Likelihood::Rare, [&] { e.call(kFinish, {frame}); });
  e.returnValue(zero);
}

void start() {
  if (!tierup_init()) {
    return;
  }
  tierup_callbacks callbacks{.translate = translate, .resume = resume};
  callbacks.slots = [](void*, void* frame) -> void* { return static_cast<Frame*>(frame)->slots; };
  callbacks.interrupt = [](void*) {
    std::ranges::for_each(vm.callStack(), [](Frame& frame) { frame.isStale = true; });
  };
  callbacks.list_running = [](void*) {
    for (const Frame& frame : vm.callStack()) {
      tierup_function_running(functionOf(frame.closure).handle);
    }
  };
  service = tierup_vm_new(&kDescription, &callbacks, nullptr);
  tierup_nan_pattern patterns[std::size(kTypes)] = {};
  for (const tierup_type& type : std::span(kTypes).first(Number)) {
    patterns[type.tag] = {Value::patternOf(Type(type.tag)), type.is_reference ? 48U : 0U};
  }
  tierup_use_nan_boxes(service, Value::kBoxMask, patterns);
  tierup_limit_inlining(service, kMaxInlined);

  addHelper(service, {"save_position", "iii", '-', kPlain, 0, classes(kFrames)}, savePosition);
  addHelper(service, {"push_frame", "iiiiiv", 'i', kPlain, 0, classes(kFrames)}, pushFrame);
  addHelper(service, {"restore_frame", "ii", '-', kPlain, 0, classes(kFrames)}, restoreFrame);
  addHelper(service, {"link", "ii", 'i', kNeedsFrames, 0, 0, addressOf(codeAt)});
  addHelper(service, {"skip", "i", '-', kPlain}, [](Emitter& e) { e.returnValue(e.integer(0)); });
  addHelper(service, {"allocate", "iii", 'i', kAllocates, 0, classes(kHeap), addressOf(allocate)});
  addHelper(service, {"finish", "i", '-', kNeedsFrames, 0, 0, addressOf(interpret), true});
  addHelper(service, {"call", "ivi", '-', kNeedsFrames}, callDirectly);

  std::ranges::generate(unchanged, [] { return symbolFor(nullptr); });
  for (Function& f : vm.program->functions) {
    f.entry = [](void* it, void* frame, void* slots) { return codeAt(it, 0)(it, frame, slots); };
    f.entrySymbol = symbolFor(&f.entry);
    f.codeSymbol = symbolFor(f.code.data());
    f.handle = tierup_function_new(service, &f, f.code.size(), 0, &f.entry);
  }
}

/// A call or a member is keyed by the symbol of its function or class. Nothing else needs a key.
void record(Frame& frame) {
  const Instruction& now = *frame.at;
  const Function& function = functionOf(frame.closure);
  tierup_profile* seen = tierup_record(function.handle, &now - function.code.data());
  frame.isRecording = seen != nullptr;
  const bool isKeyed = now.op >= Op::Call && now.op <= Op::SetField && seen != nullptr;
  if (Object* it = isKeyed ? frame.slots[now.depth - now.pops].object() : nullptr) {
    tierup_observe(function.handle, &seen->targets, symbolOf(it->type == Class ? it : it->maker));
  }
}

void willAssign(const Instruction& assignment) {
  const bool isFirst = assignment.op == Op::DefineGlobal && vm.globals[assignment.index].is(Nil);
  if (service != nullptr && !isFirst) {
    tierup_symbol_kill(service, unchanged[assignment.index]);
  }
}

}  // namespace jit
