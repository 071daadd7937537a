// C helpers, routines, and calls between regions.
#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <csetjmp>

#include "regions/body_text.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using Catch::Contains;

uint64_t entryOf(const NativeRegion& region) {
  return reinterpret_cast<uint64_t>(region.code().entry());
}

TEST_CASE("C helpers take and give every Rep") {
  NativeRegion region(compileText(R"(
    entry:
      v = load_slot 0
      w = load_slot 1
      x = unbox float w
      three = float 3
      mean = call average x three
      boxed = box float mean
      store_slot 2 0 boxed
      a = int 2
      b = int 5
      mixed = call mix a b
      truthy = call is_truthy v
      result = select truthy mixed a
      return result)"));
  Thread thread;
  thread.stack[1] = floatSlot(4);
  CHECK(region.run(thread).result.bits == 2);
  CHECK(describe(thread.stack[2]) == describe(floatSlot(3.5)));
  thread.stack[0] = floatSlot(0);
  CHECK(region.run(thread).result.bits == ((2 * 31) ^ 5));
}

TEST_CASE("a C helper takes more arguments than there are registers for") {
  Vm vm = testVm();
  vm.helpers.push_back({"digits",
                        {Rep::Value, Rep::Bool, Rep::Value, Rep::Value, Rep::Float, Rep::Value},
                        Rep::Int});
  std::vector<void*> helpers = helperAddresses();
  helpers.push_back(
      reinterpret_cast<void*>(+[](int64_t a, int64_t, bool flag, int64_t b, int64_t, int64_t c,
                                  int64_t, double x, int64_t d, int64_t lastTag) -> int64_t {
        return std::stoll(fmt::format("{}{:d}{}{}{}{}{}", a, flag, b, c, x, d, lastTag));
      }));
  const std::string blob = Backend(vm).compile(parseGraph(R"(
    entry:
      a = load_slot 0
      b = load_slot 1
      flag = is_type int a
      x = float 9
      result = call digits a flag b a x b
      return result)",
                                                          vm));
  const sdk::LoadedCode code(
      sharedArena(), blob,
      {.helpers = helpers, .onExit = [](void*, uint32_t, const sdk::MachineState&, void*, void*) {
         return int64_t{0};
       }});
  std::array slots{intSlot(2), intSlot(3)};
  static_assert(tagOf(Type::Int) == 31);
  CHECK(reinterpret_cast<RegionCode>(code.entry())(nullptr, nullptr, slots.data()) == 21329331);
}

TEST_CASE("calls are ordered with each other and with loads and stores") {
  NativeRegion region(compileText(fmt::format(R"(
    entry:
      c = context
      ten = int 10
      store i64 global {0} c ten
      first = call read_counter c
      call bump_counter c first
      second = call read_counter c
      third = load i64 global {0} c
      store i64 global {0} c c
      fourth = call read_counter c
      unused = call push_frame c c c ten ten
      call skipped_allocation c
      call skipped_allocation c
      a = add first second
      b = add a third
      d = sub fourth c
      sum = add b d
      return sum)",
                                              offsetof(Context, counter))));
  Thread thread;
  CHECK(region.run(thread).result.bits == 50);
  CHECK(thread.pushedFrames.size() == 1);
  CHECK(thread.skippedAllocations == 2);
}

TEST_CASE("a helper may longjmp past a region, whose stores are done") {
  NativeRegion region(compileText(R"(
    entry:
      c = context
      yes = singleton true
      no = singleton false
      store_slot 0 0 yes
      r = call_vm observe 0 0 c c
      store_slot 0 0 no
      return r)"));
  static std::jmp_buf target;
  Thread thread;
  thread.onObserve = [](int64_t) -> int64_t { std::longjmp(target, 1); };
  if (setjmp(target) == 0) {
    region.run(thread);
  }
  CHECK(describe(thread.stack[0]) == "true");
}

TEST_CASE("routines are expanded in place") {
  NativeRegion region(compileText(R"(
    entry:
      a = load_slot 0
      b = load_slot 1
      first = call or_else a b
      store_slot 2 0 first
      n = unbox int first
      sum = call sum_below n
      again = call sum_below sum
      return again)"));
  Thread thread;
  thread.stack[1] = intSlot(4);
  CHECK(region.run(thread).result.bits == 15);
  CHECK(describe(thread.stack[2]) == "int 4");
  thread.stack[0] = intSlot(3);
  CHECK(region.run(thread).result.bits == 3);
  CHECK(describe(thread.stack[2]) == "int 3");
}

TEST_CASE("a routine folds on the types of its arguments") {
  const auto lower = [](const char* type) {
    return backend::Compiler(hostVm()).printLlvm(parseGraph(fmt::format(R"(
      entry:
        loaded = load_slot 0
        a = refine {} loaded
        b = load_slot 1
        first = call or_else a b
        tag = tag_of first
        return tag)",
                                                                        type)));
  };
  CHECK_THAT(lower("int|float"), !Contains("icmp"));
  CHECK_THAT(lower("int|nil"), Contains("icmp"));
}

TEST_CASE("routines that would expand without measure are refused") {
  const auto [levels, callsEach, problem] = GENERATE(table<int, int, std::string>({
      {40, 2, "too large"},
      {100, 1, "nested"},
  }));
  Vm vm = testVm();
  vm.helpers.push_back({.name = "r0", .body = parseBody(vm, "return (int 0)")});
  for (int level = 1; level <= levels; ++level) {
    std::string body;
    for (int i = 0; i < callsEach; ++i) {
      body += fmt::format("call r{}\n", level - 1);
    }
    vm.helpers.push_back(
        {.name = fmt::format("r{}", level), .body = parseBody(vm, body + "return (int 0)")});
  }
  Backend compiler(vm);
  const auto calling = [&](int level) {
    return parseGraph(fmt::format("entry:\n call r{}\n c = context\n return c", level), vm);
  };
  CHECK_THROWS_WITH(compiler.compile(calling(levels)), Contains(problem));
  CHECK_NOTHROW(compiler.compile(calling(3)));
}

TEST_CASE("a region calls another with the same context") {
  const NativeRegion callee(compileText(R"(
    entry:
      c = context
      f = frame
      v = load_slot 0
      n = unbox int v
      call bump_counter c n
      return f)"));
  NativeRegion caller(compileText(R"(
    entry:
      c = context
      code = word 0
      f = int 77
      slots = slot_address 5
      status = call_vm call_region 0 0 c code f slots
      return status)"),
                      {entryOf(callee)});
  Thread thread;
  thread.stack[5] = intSlot(9);
  CHECK(caller.run(thread).result.bits == 77);
  CHECK(thread.context.counter == 9);
}

TEST_CASE("tail calls use no native stack") {
  // Counts slot 0 down, going to the code in slot 1 and swapping that with slot 2.
  const std::string blob = compileText(R"(
    entry:
      c = context
      v = load_slot 0
      n = unbox int v
      one = int 1
      call bump_counter c one
      done = lt n one
      branch 1 done -> end, again
    end:
      sp = stack_pointer
      return sp
    again:
      less = sub n one
      boxed = box int less
      store_slot 0 0 boxed
      target = load_slot 1
      other = load_slot 2
      store_slot 1 0 other
      store_slot 2 0 target
      code = unbox int target
      slots = slot_address 0
      tail_native code slots)");
  sdk::CodeArena otherArena;
  NativeRegion ping(blob);
  const NativeRegion pong(blob, {}, otherArena);
  Thread thread;
  const auto stackPointerAfter = [&](int64_t hops) {
    thread.stack[0] = intSlot(hops);
    thread.stack[1] = intSlot(static_cast<int64_t>(entryOf(pong)));
    thread.stack[2] = intSlot(static_cast<int64_t>(entryOf(ping)));
    return ping.run(thread).result.bits;
  };
  const int64_t shallow = stackPointerAfter(0);
  const int64_t deep = stackPointerAfter(1'000'000);
  CHECK(deep == shallow);
  CHECK(thread.context.counter == 1'000'002);
}

}  // namespace
}  // namespace tierup::test
