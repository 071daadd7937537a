#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <csetjmp>

#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using Kind = hir::Outcome::Kind;

Object& objectIn(const Slot& slot) {
  REQUIRE(slot.tag == tagOf(Type::Object));
  return *reinterpret_cast<Object*>(slot.payload);
}

TEST_CASE("an exit gives its kind and frames, and writes only its slots") {
  NativeRegion region(compileText(R"(
    entry:
      any = load_slot 0
      big = int -81985529216486896
      boxed_big = box int big
      half = float 0.5
      boxed_half = box float half
      name = address 1
      text = box text name
      no = singleton false
      s = state f0@16, f2@48 base 4 word -3 [1: any, 2: boxed_big, 4: boxed_half, 5: text, 6: no]
      n = guard_type int any state s
      exit boundary state s)"),
                      {0, 4096});
  const bool passes = GENERATE(false, true);
  Thread thread;
  thread.stack[0] = passes ? intSlot(7) : floatSlot(7);
  thread.stack[3] = intSlot(33);
  const hir::Outcome outcome = region.run(thread);
  REQUIRE(outcome.kind == Kind::Exited);
  CHECK(outcome.exitKind == (passes ? ExitKind::Boundary : ExitKind::Speculation));
  CHECK(outcome.frames == std::vector<hir::FrameLayout>{{0, 16, 0, 0}, {2, 48, 4, -3}});
  CHECK(describe(thread.stack[1]) == describe(thread.stack[0]));
  CHECK(describe(thread.stack[2]) == "int -81985529216486896");
  CHECK(describe(thread.stack[3]) == "int 33");
  CHECK(describe(thread.stack[4]) == describe(floatSlot(0.5)));
  CHECK(describe(thread.stack[5]) == "text 4096");
  CHECK(describe(thread.stack[6]) == "false");
}

TEST_CASE("instructions with one state and kind share an exit", "[llvm]") {
  const NativeRegion region(compileText(R"(
    entry:
      s = state f0@0 []
      v = load_slot 0
      n = guard_type int v state s
      x = unbox int n
      y = add_checked x x state s
      small = lt y x
      guard speculation small state s
      poll state s
      c = context
      o = allocate new_object c y state s
      return o)"));
  REQUIRE(region.code().exits().size() == 2);
  const ExitKind first = region.code().exits()[0].kind;
  CHECK(first != region.code().exits()[1].kind);
}

TEST_CASE("a guard that cannot fail has no exit, and one that must fail always exits") {
  const auto text = [](const char* type) {
    return fmt::format(R"(
      entry:
        s = state f0@0 []
        c = context
        v = box int c
        known = is_type {} v
        guard interrupt known state s
        return c)",
                       type);
  };
  const NativeRegion unguarded(compileText(text("int|nil")));
  for (uint32_t exit = 0; exit < unguarded.code().exits().size(); ++exit) {
    CHECK(unguarded.code().exits()[exit].kind == ExitKind::Hot);
  }
  Thread thread;
  CHECK(NativeRegion(compileText(text("nil"))).run(thread).kind == Kind::Exited);
}

TEST_CASE("a poll exits for the bits of the mask, and sees them change in a loop") {
  NativeRegion region(compileText(fmt::format(R"(
    entry:
      c = context
      zero = int 0
      one = int 1
      next -> loop
    loop:
      i: int = phi entry zero, loop j
      boxed = box int i
      s = state f0@0 [0: boxed]
      poll state s
      j = add i one
      store u32 global {} c j
      next -> loop)",
                                              offsetof(Context, interrupt))));
  Thread thread;
  const hir::Outcome outcome = region.run(thread);
  CHECK(outcome.exitKind == ExitKind::Interrupt);
  // 1 is outside the mask.
  CHECK(describe(thread.stack[0]) == "int 2");
}

TEST_CASE("exits find their values when there are far more than registers") {
  constexpr int kEach = 40;
  constexpr int kRounds = 6;
  // Each round has new integers, floats and values of any type, live across a call and a guard.
  std::string text = "entry:\nc = context\nlast = load_slot 200\nstop = unbox int last\n";
  for (int i = 0; i < kEach; ++i) {
    text += fmt::format(
        "v{0} = load_slot {0}\ni0_{0} = unbox int v{0}\nf0_{0} = int_to_float i0_{0}\n"
        "w{0} = word {0}\n",
        i);
  }
  for (int round = 1; round <= kRounds; ++round) {
    std::string slots;
    for (int i = 0; i < kEach; ++i) {
      text += fmt::format(
          "i{0}_{1} = add i{2}_{1} w{1}\nf{0}_{1} = fadd f{2}_{1} f{2}_{1}\n"
          "bi{0}_{1} = box int i{0}_{1}\nbf{0}_{1} = box float f{0}_{1}\n",
          round, i, round - 1);
      slots += fmt::format("{0}: bi{3}_{4}, {1}: bf{3}_{4}, {2}: v{4}, ", kEach + (3 * i),
                           kEach + (3 * i) + 1, kEach + (3 * i) + 2, round, i);
    }
    text += fmt::format(
        "n{0} = int {0}\n{2}s{0} = state f0@{0} [{1}]\ngo{0} = lt n{0} stop\n"
        "guard speculation go{0} state s{0}\n",
        round, slots, round % 2 == 0 ? "call bump_counter c stop\n" : "");
  }
  std::vector<uint64_t> symbols;
  symbols.reserve(kEach);
  for (uint64_t i = 0; i < kEach; ++i) {
    symbols.push_back(i << 40U);
  }
  Backend& compiler = *GENERATE(&baselineCompiler(), &hostCompiler());
  NativeRegion region(compileText(text + "return stop", compiler), symbols);

  for (int64_t round = 1; round <= kRounds; ++round) {
    Thread thread;
    for (int i = 0; i < kEach; ++i) {
      thread.stack[i] = {.payload = i + 1, .tag = tagOf(static_cast<Type>(i % 7))};
    }
    thread.stack[200] = intSlot(round);
    REQUIRE(region.run(thread).frames.at(0).offset == round);
    for (int64_t i = 0; i < kEach; ++i) {
      const Slot* written = &thread.stack[kEach + (3 * i)];
      CHECK(describe(written[0]) == describe(intSlot(i + 1 + (round * (i << 40)))));
      CHECK(describe(written[1]) == describe(floatSlot(static_cast<double>((i + 1) << round))));
      CHECK(describe(written[2]) == describe(thread.stack[i]));
    }
  }
}

TEST_CASE("an exit handler may longjmp") {
  NativeRegion region(compileText("entry:\n s = state f0@0 []\n exit unseen state s"));
  static std::jmp_buf target;
  region.afterExit = [] { std::longjmp(target, 1); };
  Thread thread;
  if (setjmp(target) == 0) {
    region.run(thread);
    FAIL("the region returned");
  }
  region.afterExit = nullptr;
  CHECK(region.run(thread).exitKind == ExitKind::Unseen);
}

// `outer` holds `inner` and itself; both are in slots.
constexpr const char* kVirtualObjects = R"(
  entry:
    c = context
    v = load_slot 0
    n = unbox int v
    x = int_to_float n
    zero = int 0
    one = int 1
    inner = virtual c, n, x, v (allocate new_object $0 $1; call elements_of $4; box float $2; store value element 16 $5 $6; store value element 32 $5 $3; store u8 layout 1 $4 $1)
    boxed_inner = box object inner
    outer = virtual c, zero, one, boxed_inner (allocate new_object $0 $1; call field_of $4 $1; store value field 0 $5 $3; call field_of $4 $2; box object $4; store value field 0 $7 $8)
    boxed_outer = box object outer
    s = state f0@0 [1: boxed_outer, 2: boxed_inner, 3: boxed_outer, 4: v]
    exit speculation state s)";

TEST_CASE("an exit builds each virtual object once") {
  NativeRegion region(compileText(kVirtualObjects));
  Thread thread;
  thread.stack[0] = intSlot(0x30003);
  region.run(thread);
  CHECK(region.rebuiltAll);
  CHECK(thread.heap.size() == 2);

  const Object& inner = objectIn(thread.stack[2]);
  CHECK(inner.size == 0x30303);
  CHECK(describe(inner.storage[1]) == describe(floatSlot(0x30003)));
  CHECK(describe(inner.storage[2]) == describe(thread.stack[0]));
  const Object& outer = objectIn(thread.stack[1]);
  CHECK(&objectIn(outer.fields[0]) == &inner);
  CHECK(&objectIn(outer.fields[1]) == &outer);
  CHECK(&objectIn(thread.stack[3]) == &outer);
}

TEST_CASE("an object that cannot be allocated at an exit becomes the missing type") {
  NativeRegion region(compileText(kVirtualObjects));
  Thread thread;
  thread.heapLimit = GENERATE(0, 1);
  std::fill_n(thread.stack.begin(), 5, intSlot(5));
  thread.stack[0] = intSlot(6);
  region.run(thread);
  CHECK_FALSE(region.rebuiltAll);
  CHECK(describe(thread.stack[1]) == "nil");
  CHECK(thread.stack[2].tag == tagOf(thread.heapLimit == 0 ? Type::Nil : Type::Object));
  CHECK(describe(thread.stack[3]) == "nil");
  CHECK(describe(thread.stack[4]) == "int 6");
}

TEST_CASE("a long chain of virtual objects is rebuilt") {
  constexpr int kLength = 3000;
  std::string text = "entry:\nc = context\nzero = int 0\nb0 = singleton true\n";
  for (int i = 1; i <= kLength; ++i) {
    text += fmt::format(
        "o{0} = virtual c, zero, b{1} (allocate new_object $0 $1; call field_of $3 $1; "
        "store value field 0 $4 $2)\nb{0} = box object o{0}\n",
        i, i - 1);
  }
  NativeRegion region(
      compileText(text + fmt::format("s = state f0@0 [0: b{}]\nexit unseen state s", kLength)));
  Thread thread;
  region.run(thread);
  int length = 0;
  for (Slot slot = thread.stack[0]; slot.tag != tagOf(Type::True); ++length) {
    slot = objectIn(slot).fields[0];
  }
  CHECK(length == kLength);
}

TEST_CASE("a failed allocation is an interrupt") {
  NativeRegion region(compileText(R"(
    entry:
      c = context
      size = int 3
      s = state f0@0 []
      o = allocate new_object c size state s
      return o)"));
  Thread thread;
  thread.heapLimit = 1;
  const int64_t object = region.run(thread).result.bits;
  CHECK(object == reinterpret_cast<int64_t>(&thread.heap.at(0)));
  const hir::Outcome outcome = region.run(thread);
  CHECK(outcome.kind == Kind::Exited);
  CHECK(outcome.exitKind == ExitKind::Interrupt);
}

}  // namespace
}  // namespace tierup::test
