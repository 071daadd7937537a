// Unwinding through native frames and the exit routine.
#include <unwind.h>
#ifdef __x86_64__
#include <x86intrin.h>
#endif

#include <catch2/catch.hpp>
#include <csetjmp>
#include <csignal>
#include <list>
#include <stdexcept>

#include "proto/blob.pb.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

/// Keeps values in saved registers across a call, and then returns, or exits if slot 0 is 0.
const std::string& sampleBlob() {
  static const std::string kBlob = compileText(R"(
    entry:
      c = context
      v = load_slot 0
      n = unbox int v
      first = call mix n n
      call bump_counter c first
      second = call mix first n
      call bump_counter c second
      zero = int 0
      boxed = box int second
      s = state f0@0 [1: boxed]
      positive = lt zero n
      guard speculation positive state s
      sum = add first second
      return sum)");
  return kBlob;
}

TEST_CASE("an exception from an exit's handler passes the region, wherever that was loaded") {
  sdk::CodeArena arena;
  std::list<NativeRegion> regions;
  for (int i = 0; i < 1500; ++i) {
    regions.emplace_back(sampleBlob(), std::vector<uint64_t>{}, arena).afterExit = [] {
      throw std::range_error("from the handler");
    };
    if (i % 3 == 0) {
      regions.pop_front();
    }
  }
  for (NativeRegion& region : regions) {
    Thread thread;
    thread.stack[0] = intSlot(0);
    REQUIRE_THROWS_AS(region.run(thread), std::range_error);
  }
}

struct Steps {
  std::span<const std::byte> function;
  int inFunction = 0;
  int unwound = 0;
} steps;

#ifdef __x86_64__
/// At each instruction of the region, the unwinder must find the caller's stack and its rbp.
void onStep(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const uintptr_t offset = registers[REG_RIP] - reinterpret_cast<uintptr_t>(steps.function.data());
  if (offset >= steps.function.size()) {
    return;
  }
  static std::pair<uintptr_t, uintptr_t> caller;
  if (offset == 0) {
    caller = {registers[REG_RSP] + sizeof(void*), registers[REG_RBP]};
  }
  ++steps.inFunction;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void*) {
        constexpr int kRbp = 6;
        if (_Unwind_GetCFA(frame) != caller.first) {
          return _URC_NO_REASON;
        }
        steps.unwound += _Unwind_GetGR(frame, kRbp) == caller.second ? 1 : 0;
        return _URC_END_OF_STACK;
      },
      nullptr);
}

void runInSteps(const Slot& input) {
  constexpr uint64_t kTrapFlag = 0x100;
  NativeRegion region(sampleBlob());
  Thread thread;
  thread.stack[0] = input;
  steps.function = region.code().function();
  __writeeflags(__readeflags() | kTrapFlag);
  region.run(thread);
  __writeeflags(__readeflags() & ~kTrapFlag);
}
#else
sigjmp_buf afterStep;

/// At a breakpoint in the region, the unwinder must find the caller's stack, code, x19 and x20.
void onStep(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  static std::array<uintptr_t, 4> caller;
  if (machine.pc == reinterpret_cast<uintptr_t>(steps.function.data())) {
    caller = {machine.sp, machine.regs[30], machine.regs[19], machine.regs[20]};
  }
  ++steps.inFunction;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void*) {
        const std::array<uintptr_t, 4> found{_Unwind_GetCFA(frame), _Unwind_GetIP(frame),
                                             _Unwind_GetGR(frame, 19), _Unwind_GetGR(frame, 20)};
        steps.unwound += found == caller ? 1 : 0;
        return found == caller ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      nullptr);
  siglongjmp(afterStep, 1);
}

/// A program cannot step through itself here, so it runs with a breakpoint in each place in turn.
void runInSteps(const Slot& input) {
  wire::Blob original;
  REQUIRE(original.ParseFromString(sampleBlob()));
  for (uint32_t offset = original.entry(); offset < original.eh_frame_offset(); offset += 4) {
    wire::Blob blob = original;
    blob.mutable_code()->replace(offset, 4, "\0\0\x20\xd4", 4);
    NativeRegion region(blob.SerializeAsString());
    Thread thread;
    thread.stack[0] = input;
    steps.function = region.code().function();
    if (sigsetjmp(afterStep, 1) == 0) {
      region.run(thread);
    }
  }
}
#endif

TEST_CASE("a signal handler can unwind from every instruction of a region") {
  steps = {};
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_sigaction = onStep;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, &previous);
  runInSteps(intSlot(GENERATE(0, 1)));
  sigaction(SIGTRAP, &previous, nullptr);
  CHECK(steps.inFunction > 20);
  CHECK(steps.unwound == steps.inFunction);
}

}  // namespace
}  // namespace tierup::test
