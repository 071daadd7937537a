// The interpreter, and the command that runs a file.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iterator>
#include <stdexcept>

#include "vm.h"
#ifdef WITH_JIT
#include "jit.h"
#endif

void fail(std::string message) {
  constexpr int kShown = 5;
  for (const Frame* frame = vm.frame; frame > vm.frames && vm.frame - frame < kShown; --frame) {
    message +=
        "\n  in " + functionOf(frame->closure).name + ", line " + std::to_string(frame->at->line);
  }
  throw std::runtime_error(message + "\n  at depth " + std::to_string(vm.frame - vm.frames));
}

namespace {

void print(Value value) {
  if (value.isNumber()) {
    // The sign of a NaN depends on the order of its operands.
    std::printf("%.15g\n", std::isnan(value.number()) ? NAN : value.number());
  } else if (value.is(Closure)) {
    std::printf("fn %s\n", functionOf(value.object()).name.c_str());
  } else if (value.is(Class)) {
    std::printf("class %s\n", layoutOf(value.object()).name.c_str());
  } else if (value.is(Instance)) {
    std::printf("a %s\n", layoutOf(value.object()->maker).name.c_str());
  } else {
    std::puts(value.is(Nil) ? "nil" : value.is(True) ? "true" : "false");
  }
}

/// The items must be on the stack, where a collection finds them.
Value make(Type type, Object* maker, const Value* items, int size) {
  if (vm.allowance <= 0) {
    collect();
  }
  Object* object = allocate(type, maker, size);
  if (object == nullptr) {
    fail("out of memory");
  }
  std::copy_n(items, size, object->items());
  return Value::of(type, object);
}

[[noreturn]] void failToFind(int name) { fail("there is no member " + vm.program->names[name]); }

/// The position of a field or a method.
inline int find(Value owner, std::vector<int> Layout::* members, int name) {
  const int position =
      owner.is(Instance) ? (layoutOf(owner.pointer()->maker).*members)[name] : Layout::kAbsent;
  if (position == Layout::kAbsent) {
    failToFind(name);
  }
  return position;
}

[[noreturn, gnu::cold]] void failWith(const char* message) { fail(message); }

inline void checkArguments(int given, int wanted) {
  if (given != wanted) {
    failWith("the wrong number of arguments");
  }
}

inline void pushFrame(Object* closure, Value* slots, int arguments) {
  const Function& function = functionOf(closure);
  checkArguments(arguments, function.arity);
  if (vm.frame == &vm.frames[Vm::kMaxFrames]) {
    failWith("stack overflow");
  }
  *++vm.frame = {closure, slots, function.code.data()};
}

template <typename Operation>
inline void calculate(Value*& top, Operation operation) {
  if (!top[-2].isNumber() || !top[-1].isNumber()) {
    failWith("an operand is no number");
  }
  top[-2] = Value::of(operation(top[-2].number(), top[-1].number()));
  --top;
}

}  // namespace

void interpret(const Frame* base) {
  Frame* frame = vm.frame;
  const Instruction* next = frame->at;
  Value* top = frame->slots + next->depth;
  for (;;) {
    const Instruction& now = *(frame->at = next++);
#ifdef WITH_JIT
    if (frame->isRecording) {
      jit::record(*frame);
    }
#endif
    bool hasReturned = false;
    // A case that goes on in the same frame continues. A call, a return or a loop breaks.
    switch (now.op) {
      case Op::Constant:
        *top++ = now.constant;
        continue;
      case Op::GetLocal:
        *top++ = frame->slots[now.index];
        continue;
      case Op::GetGlobal:
        *top++ = vm.globals[now.index];
        continue;
      case Op::GetCapture:
        *top++ = frame->closure->items()[now.index];
        continue;
      case Op::GetCell:
        top[-1] = top[-1].pointer()->items()[0];
        continue;
      case Op::GetField: {
        const int field = find(top[-1], &Layout::fields, now.index);
        top[-1] = top[-1].pointer()->items()[field];
        continue;
      }
      case Op::NewCell:
        top[-1] = make(Cell, nullptr, top - 1, 1);
        continue;
      case Op::NewClosure:
        top -= now.pops;
        *top = make(Closure, &vm.program->functions[now.index], top, now.pops);
        ++top;
        continue;
      case Op::NewClass:
        top -= now.pops;
        *top = make(Class, &vm.program->layouts[now.index], top, now.pops);
        ++top;
        continue;
      case Op::Call:
        top -= now.pops;
        if (top->is(Closure)) {
          pushFrame(top->pointer(), top, now.pops - 1);
          break;
        }
        if (!top->is(Class)) {
          failWith("only a function or a class can be called");
        }
        checkArguments(now.pops - 1, layoutOf(top->pointer()).fieldCount);
        *top = make(Instance, top->pointer(), top + 1, now.pops - 1);
        ++top;
        continue;
      case Op::Invoke: {
        top -= now.pops;
        const int method = find(*top, &Layout::methods, now.index);
        pushFrame(top->pointer()->maker->items()[method].pointer(), top, now.pops - 1);
        break;
      }
      case Op::Add:
        calculate(top, std::plus());
        continue;
      case Op::Subtract:
        calculate(top, std::minus());
        continue;
      case Op::Multiply:
        calculate(top, std::multiplies());
        continue;
      case Op::Divide:
        calculate(top, std::divides());
        continue;
      case Op::Less:
        calculate(top, std::less());
        continue;
      case Op::Greater:
        calculate(top, std::greater());
        continue;
      case Op::Equal:
        --top;
        top[-1] = Value::of(top->isNumber() ? top[-1].number() == top->number()
                                            : top[-1].bits == top->bits);
        continue;
      case Op::Not:
        top[-1] = Value::of(top[-1].isFalsy());
        continue;
      case Op::Pop:
        --top;
        continue;
      case Op::SetLocal:
        frame->slots[now.index] = *--top;
        continue;
      case Op::DefineGlobal:
      case Op::SetGlobal:
#ifdef WITH_JIT
        jit::willAssign(now);
#endif
        vm.globals[now.index] = *--top;
        continue;
      case Op::SetCell:
        top -= 2;
        top[1].pointer()->items()[0] = top[0];
        continue;
      case Op::SetField: {
        const int field = find(top[-2], &Layout::fields, now.index);
        top -= 2;
        top[0].pointer()->items()[field] = top[1];
        continue;
      }
      case Op::Print:
        print(*--top);
        continue;
      case Op::JumpUnless:
        if (!(--top)->isFalsy()) {
          continue;
        }
        [[fallthrough]];
      case Op::Jump:
        next = &functionOf(frame->closure).code[now.index];
        continue;
      case Op::Loop:
        frame->at = &functionOf(frame->closure).code[now.index];
        break;
      case Op::Return:
        frame->slots[0] = top[-1];
        --vm.frame;
        hasReturned = true;
        break;
    }
#ifdef WITH_JIT
    hasReturned = hasReturned || jit::enter();
#endif
    frame = vm.frame;
    if (frame < base) {
      return;
    }
    next = frame->at + (hasReturned ? 1 : 0);
    top = frame->slots + next->depth;
  }
}

int main(int argc, char** argv) try {
  if (argc != 2) {
    throw std::runtime_error("usage: classvm FILE");
  }
  std::ifstream file(argv[1]);
  if (!file) {
    throw std::runtime_error(std::string("cannot read ") + argv[1]);
  }
  Program program = compile({std::istreambuf_iterator(file), {}});
  static Value stack[Vm::kMaxFrames * kMaxDepth];
  vm.program = &program;
  vm.frame = vm.frames;
  std::ranges::fill(vm.globals, kNil);
  pushFrame(allocate(Closure, &program.functions.front(), 0), stack, 0);
#ifdef WITH_JIT
  jit::start();
#endif
  interpret(vm.frame);
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
