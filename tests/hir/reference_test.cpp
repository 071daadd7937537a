#include "hir/reference.h"

#include <array>
#include <catch2/catch.hpp>
#include <string>

#include "hir/builder.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

using Kind = hir::Outcome::Kind;

hir::Outcome run(Thread& thread, const std::string& text, std::span<const int64_t> symbols = {}) {
  const hir::Graph graph = hir::parse(testVm(), "entry:\nthread = context\n" + text);
  hir::verify(graph);
  hir::Machine machine = thread.machine(symbols);
  machine.fuel = 100;
  return hir::interpret(graph, machine);
}

TEST_CASE("narrow loads extend, and narrow stores leave their neighbours") {
  const auto [width, expected] = GENERATE(table<std::string, int64_t>(
      {{"u8", 0xfe}, {"i8", -2}, {"u16", 0xfffe}, {"i16", -2}, {"u32", 0xfffffffe}, {"i32", -2}}));
  Thread thread;
  const std::string access =
      width + " global " + std::to_string(offsetof(Context, bytes)) + " thread";
  CHECK(run(thread, "n = int -2\nstore " + access + ", n\nx = load " + access + "\nreturn x")
            .result.bits == expected);
  CHECK(thread.context.bytes[4] == 0);
}

TEST_CASE("a poll exits only for the bits of the mask, and fuel ends a loop") {
  const std::string loop = "s = state f0@3 []\nnext -> loop\nloop:\npoll state s\nnext -> loop";
  Thread thread;
  thread.context.interrupt = ~kInterruptMask;
  CHECK(run(thread, loop).kind == Kind::OutOfFuel);
  thread.context.interrupt = 2;
  const hir::Outcome outcome = run(thread, loop);
  CHECK(outcome.kind == Kind::Exited);
  CHECK(outcome.exitKind == ExitKind::Interrupt);
  CHECK(outcome.frames == std::vector<hir::FrameLayout>{{.offset = 3}});
}

TEST_CASE("an allocation that fails is an interrupt") {
  Thread thread;
  thread.heapLimit = 0;
  const hir::Outcome outcome =
      run(thread, "s = state f0@0 []\no = allocate new_object thread, thread state s\nreturn o");
  CHECK(outcome.kind == Kind::Exited);
  CHECK(outcome.exitKind == ExitKind::Interrupt);
}

TEST_CASE("an exit makes each removed object once") {
  Thread thread;
  run(thread, R"(
      one = int 1
      inner = virtual thread, one (allocate new_object $0, $1)
      a = box object inner
      outer = virtual thread, one, a (allocate new_object $0, $1; call field_of $3, $1; store value field 0 $4, $2)
      b = box object outer
      s = state f0@0 [0: b, 1: a, 2: b]
      exit unseen state s)");
  REQUIRE(thread.heap.size() == 2);
  CHECK(thread.stack[0].payload == objectSlot(&thread.heap[1]).payload);
  CHECK(thread.stack[1].payload == objectSlot(&thread.heap[0]).payload);
  CHECK(thread.stack[2].payload == thread.stack[0].payload);
  CHECK(thread.heap[1].fields[1].payload == thread.stack[1].payload);
}

TEST_CASE("call_native passes the context, and the given frame and slots") {
  const RegionCode code = [](void* context, void* frame, void* slots) -> int64_t {
    const Thread& thread = *static_cast<Context*>(context)->thread;
    return frame == &thread.root ? static_cast<Slot*>(slots) - thread.root.slots : -1;
  };
  Thread thread;
  const std::array symbols{reinterpret_cast<int64_t>(code)};
  CHECK(run(thread, R"(
      code = word 0
      own = frame
      slots = slot_address 5
      status = call_vm call_region 0 0 thread, code, own, slots
      return status)",
            symbols)
            .result.bits == 5);
}

TEST_CASE("a routine runs with its parameters") {
  Thread thread;
  const hir::Graph graph = hir::buildRoutine(testVm(), static_cast<uint32_t>(HelperId::SumBelow));
  CHECK(hir::interpret(graph, thread.machine(), std::array{hir::Datum{5}}).result.bits == 10);
}

TEST_CASE("a broken promise is reported") {
  const auto [text, message] = GENERATE(table<std::string, const char*>({
      {"v = load_slot 0\nx = refine int v", "`refine` outside its type set"},
      {"x = floor_div zero, zero", "division by 0"},
      {"known i64 global 8 thread, thread", "false `known`"},
      {"v = box int zero\nstore_slot 0 1 v", "wrong tag"},
      {"x = word 0", "not bound"},
      {"", "reached `unreachable`"},
  }));
  Thread thread;
  CHECK_THROWS_WITH(run(thread, "zero = int 0\n" + text + "\nunreachable"),
                    Catch::Contains(message));
}

}  // namespace
}  // namespace tierup::test
