// The state of a running program.
#pragma once

#include <span>
#include <string>

#include "program.h"

struct Frame {
  Object* closure;
  /// A callee's slots start at its caller's operands.
  Value* slots;
  /// The instruction in progress.
  const Instruction* at;
#ifdef WITH_JIT
  bool isRecording;
  /// Code was invalidated since the frame's native code was entered.
  bool isStale;
#endif
};

struct Vm {
  static constexpr int kMaxFrames = 10000;

  std::span<Frame> callStack() { return {frames + 1, frame + 1}; }

  /// The innermost.
  Frame* frame;
  /// How many more objects may be made before a collection.
  int64_t allowance;
  Object* objects;
  Program* program;
#ifdef WITH_JIT
  uintptr_t stackLimit;
#endif
  Value globals[kMaxNames];
  /// The first is unused.
  Frame frames[1 + kMaxFrames];
};

inline Vm vm;

/// Runs the program until this frame has returned.
void interpret(const Frame* base);
/// Throws std::runtime_error, with the innermost frames.
[[noreturn]] void fail(std::string message);

/// Never collects, and leaves the items to be set. Null if memory has run out.
Object* allocate(Type type, Object* maker, int64_t size);
/// Frees what the globals, the frames and their slots do not reach.
void collect();
