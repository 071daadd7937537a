// The interpreter. All that the JIT adds to it is under WITH_JIT.
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <deque>
#include <fstream>
#include <functional>
#include <stdexcept>

#include "program.h"
#ifdef WITH_JIT
#include "jit.h"
#endif

namespace {

[[noreturn]] void fail(const char* complaint) { throw std::runtime_error(complaint); }

inline int64_t payloadOf(Value value, Type type) {
  if (!value.is(type)) {
    fail("an operand has the wrong type");
  }
  return value.payload();
}

inline double toDouble(Value value) {
  return value.is(Double) ? value.asDouble() : static_cast<double>(payloadOf(value, Int));
}

template <typename Operation>
inline Value arithmetic(Value a, Value b, Operation operation) {
  if (a.is(Int) && b.is(Int)) {
    const int64_t result = operation(a.payload(), b.payload());
    const auto narrow = static_cast<int32_t>(result);
    return narrow == result ? Value::of(narrow) : Value::of(static_cast<double>(result));
  }
  return Value::of(operation(toDouble(a), toDouble(b)));
}

inline Value modulo(int64_t a, int64_t b) {
  if (b <= 0) {
    fail("the modulus is not positive");
  }
  const int32_t rest = static_cast<int32_t>(a) % static_cast<int32_t>(b);
  return Value::of(static_cast<int32_t>(rest < 0 ? rest + b : rest));
}

inline Value& item(Value array, Value index) {
  const auto& object = *reinterpret_cast<ArrayObject*>(payloadOf(array, Array));
  const int64_t position = payloadOf(index, Int);
  if (position < 0 || position >= object.size) {
    fail("an index is out of range");
  }
  return object.items[position];
}

/// Arrays live until the program ends.
class Heap {
 public:
  Value newArray(int64_t size) {
    if (size < 0) {
      fail("a size is negative");
    }
    return Value::of(&arrays_.emplace_back(ArrayObject{size, items_.emplace_back(size).data()}));
  }

 private:
  std::deque<std::vector<Value>> items_;
  std::deque<ArrayObject> arrays_;
};

void interpret(const Program& program) {
  Heap heap;
  std::vector<Value> frame(program.slots);
  Value* const locals = frame.data();
  Value* top = locals + program.locals;
  const Instruction* const code = program.code.data();
#ifdef WITH_JIT
  Jit jit(program);
#endif
  for (uint32_t pc = 0;;) {
#ifdef WITH_JIT
    if (jit.isRecording()) {
      jit.observe(pc, top);
    }
#endif
    const Instruction& instruction = code[pc++];
    switch (instruction.op) {
      case Op::Constant:
        *top++ = instruction.constant;
        break;
      case Op::Load:
        *top++ = locals[instruction.operand];
        break;
      case Op::Store:
        locals[instruction.operand] = *--top;
        break;
      case Op::Add:
        --top;
        top[-1] = arithmetic(top[-1], top[0], std::plus());
        break;
      case Op::Sub:
        --top;
        top[-1] = arithmetic(top[-1], top[0], std::minus());
        break;
      case Op::Mul:
        --top;
        top[-1] = arithmetic(top[-1], top[0], std::multiplies());
        break;
      case Op::Div:
        --top;
        top[-1] = Value::of(toDouble(top[-1]) / toDouble(top[0]));
        break;
      case Op::Mod:
        --top;
        top[-1] = modulo(payloadOf(top[-1], Int), payloadOf(top[0], Int));
        break;
      case Op::Sqrt:
        top[-1] = Value::of(std::sqrt(toDouble(top[-1])));
        break;
      case Op::Less:
        --top;
        top[-1] = Value::of(toDouble(top[-1]) < toDouble(top[0]));
        break;
      case Op::Equal:
        --top;
        top[-1] = Value::of(toDouble(top[-1]) == toDouble(top[0]));
        break;
      case Op::Jump:
#ifdef WITH_JIT
        if (instruction.operand < pc && jit.hasCodeAt(instruction.operand)) {
          pc = jit.enter(instruction.operand, locals);
          top = locals + program.locals + code[pc].depth;
          break;
        }
#endif
        pc = instruction.operand;
        break;
      case Op::Unless:
        if (payloadOf(*--top, Bool) == 0) {
          pc = instruction.operand;
        }
        break;
      case Op::NewArray:
        top[-1] = heap.newArray(payloadOf(top[-1], Int));
        break;
      case Op::Get:
        --top;
        top[-1] = item(top[-1], top[0]);
        break;
      case Op::Put:
        top -= 3;
        item(top[0], top[1]) = top[2];
        break;
      case Op::Print:
        print(*--top);
        break;
      case Op::Halt:
        return;
    }
  }
}

}  // namespace

void print(Value value) {
  if (value.is(Int)) {
    std::printf("%" PRId64 "\n", value.payload());
  } else if (value.is(Double)) {
    // A NaN's sign depends on the order of operands, which a compiler may swap.
    std::printf("%.17g\n", std::isnan(value.asDouble()) ? NAN : value.asDouble());
  } else if (value.is(Bool)) {
    std::puts(value.payload() != 0 ? "true" : "false");
  } else {
    std::puts(value.is(Nil) ? "nil" : "array");
  }
}

int main(int argc, char** argv) try {
  std::ifstream text(argc == 2 ? argv[1] : "");
  if (!text) {
    throw std::runtime_error("give one argument: a program's file");
  }
  interpret(assemble(argv[1], text));
} catch (const std::exception& error) {
  std::fprintf(stderr, "stackvm: %s\n", error.what());
  return 1;
}
