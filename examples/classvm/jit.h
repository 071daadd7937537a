// The interpreter's hooks, and what the JIT's files share.
#pragma once

#include <tierup/stack_translator.h>

#include "vm.h"

namespace jit {
using namespace tierup;
using namespace tierup::sdk;

void start();
/// At the start of a function or a loop. True if native code has run the frame to its return.
bool enter();
void record(Frame& frame);
void willAssign(const Instruction& assignment);

enum Status : uint8_t { kInterpret, kReturned };
enum MemoryClass : uint8_t { kFixed, kItems, kGlobals, kFrames, kHeap };
enum Helper : uint8_t { kSave, kPush, kRestore, kLink, kSkip, kAllocate, kFinish, kCall };
inline constexpr Field kVmFrame{Width::I64, kFrames, offsetof(Vm, frame)};

inline tierup_vm* service = nullptr;
/// A symbol for each global, which lives until the global changes.
inline uint32_t unchanged[kMaxNames];
uint32_t symbolOf(Object* it);
bool translate(void* function);

}  // namespace jit
