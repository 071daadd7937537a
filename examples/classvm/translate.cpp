// Bytecode to micro-ops, one instruction at a time.
#include "jit.h"

namespace jit {

constexpr Field kMaker{Width::I64, kFixed, offsetof(Object, maker)};
constexpr Field item(int64_t n) { return shifted({Width::Value, kItems, sizeof(Object)}, 8 * n); }
constexpr uint64_t kFalsy = classes(Nil, False);

struct Step : StackStep {
  Step(const Start& start, const Instruction& code) : StackStep(start, code.pops), now(code) {}

  void translate() {
    const Field global = shifted({Width::Value, kGlobals, offsetof(Vm, globals)}, 8 * now.index);
    switch (now.op) {
      case Op::Constant:
        return give(constant(now.constant));
      case Op::GetLocal:
        return give(getSlot(now.index));
      case Op::GetGlobal:
        if (!vm.globals[now.index].object() ||
            !tierup_symbol_is_alive(service, unchanged[now.index])) {
          return give(load(global, context()));
        }
        assume(unchanged[now.index]);
        return give(constant(vm.globals[now.index]));
      case Op::GetCapture:
        return give(load(item(now.index), closure({Width::I64, kFixed, offsetof(Frame, closure)})));
      case Op::GetCell:
        return give(load(item(0), unbox(operand(0))));
      case Op::NewCell:
        return make(Cell, integer(0), 0);
      case Op::NewClosure:
        return make(Closure, address(symbolOf(&vm.program->functions[now.index])), 0);
      case Op::Call:
      case Op::Invoke:
      case Op::GetField:
      case Op::SetField:
        return dispatchOnTargets([this](uint32_t key) {
          auto* target = reinterpret_cast<Object*>(tierup_symbol_value(service, key));
          return target == nullptr ? Path() : [this, target] { translateFor(target); };
        });
      case Op::Add:
        return give(box(Number, op(Opcode::FAdd, numberAt(0), numberAt(1))));
      case Op::Subtract:
        return give(box(Number, op(Opcode::FSub, numberAt(0), numberAt(1))));
      case Op::Multiply:
        return give(box(Number, op(Opcode::FMul, numberAt(0), numberAt(1))));
      case Op::Divide:
        return give(box(Number, op(Opcode::FDiv, numberAt(0), numberAt(1))));
      case Op::Less:
        return giveTruth(op(Opcode::FLt, numberAt(0), numberAt(1)));
      case Op::Greater:
        return giveTruth(op(Opcode::FLt, numberAt(1), numberAt(0)));
      case Op::Equal:
        return giveTruth(areEqual(operand(0), operand(1)));
      case Op::Not:
        return giveTruth(isType(operand(0), kFalsy));
      case Op::Pop:
        return drop();
      case Op::SetLocal:
        return setSlot(now.index, op(Opcode::Pop));
      case Op::SetGlobal:
        return store(global, context(), op(Opcode::Pop));
      case Op::SetCell:
        store(item(0), unbox(operand(1)), operand(0));
        return drop();
      case Op::JumpUnless:
        return leaveIf(isType(op(Opcode::Pop), kFalsy), {}, [&] { continueAt({now.index}); });
      case Op::Jump:
      case Op::Loop:
        return continueAt({now.index});
      case Op::Return:
        return returnFromFunction(operand(0), kFrames, kReturned,
                                  [&] { store(kVmFrame, context(), frame() - sizeof(Frame)); });
      default:  // Definitions and `print` are rare.
        return leave();
    }
  }

  /// For one function or class that was seen. It fits the instruction, as an error ends a program.
  void translateFor(Object* target) {
    const Type type = now.op != Op::Call ? Instance : target->type == Class ? Class : Closure;
    const Val subject = unbox(checkType(operand(0), classes(type)));
    choose(equal(type == Class ? subject : load(kMaker, subject), address(target->symbol)));
    if (type == Class) {
      make(Instance, address(target->symbol), 1);
    } else if (type == Closure) {
      call(*static_cast<Function*>(target), box(Closure, subject));
    } else if (now.op == Op::Invoke) {
      const Value method = target->items()[layoutOf(target).methods[now.index]];
      call(functionOf(method.object()), constant(method));
    } else if (now.op == Op::GetField) {
      give(load(item(layoutOf(target).fields[now.index]), subject));
    } else {
      store(item(layoutOf(target).fields[now.index]), subject, operand(1));
      drop();
    }
  }

  void call(const Function& callee, Val closure) {
    callFunction(*callee.handle, closure, kCall,
                 {operandAddress(0), closure, address(callee.entrySymbol)},
                 {Width::U8, kFrames, offsetof(Frame, isStale)});
  }

  /// An object whose items are the operands from `first` on. Only the interpreter collects.
  void make(Type type, Val maker, int first) {
    const Val allowance = load({Width::I64, kHeap, offsetof(Vm, allowance)}, context());
    guard(less(integer(0), allowance), ExitKind::Interrupt);
    const Val size = integer(now.pops - first);
    const Val object = emit(Opcode::Allocate, {kAllocate}, {integer(type), maker, size});
    known(kMaker, object, maker);
    for (int n = first; n < now.pops; ++n) {
      store(item(n - first), object, operand(n));
    }
    give(box(type, object));
  }

  Val areEqual(Val a, Val b) {
    const Val sameNumber = op(Opcode::FEq, unbox(a, Rep::Float), unbox(b, Rep::Float));
    const Val sameOther = either(isType(a, kFalsy | classes(True)), equal(unbox(a), unbox(b)));
    return both(equal(op(Opcode::TagOf, a), op(Opcode::TagOf, b)),
                select(isType(a, classes(Number)), sameNumber, sameOther));
  }
  Val constant(Value v) {
    return v.isNumber() ? box(Number, number(v.number()))
           : v.object() ? box(v.object()->type, address(symbolOf(v.object())))
                        : singleton(v.is(Nil) ? Nil : (v.is(True) ? True : False));
  }
  Val numberAt(int n) { return unbox(guardType(operand(n), classes(Number)), Rep::Float); }
  void giveTruth(Val condition) { give(select(condition, singleton(True), singleton(False))); }

  const Instruction& now;
};

bool translate(void* function) {
  const Function& f = *static_cast<Function*>(function);
  StackTranslator translator(service, *f.handle, f.code.size(),
                             [&](int n) { return f.code[n].depth; });
  translator.run(f.name.c_str(), f.codeSymbol, [&](const StackStep::Start& start) {
    Step step(start, f.code[start.pc]);
    step.translate();
    step.finish();
  });
  return true;
}

}  // namespace jit
