// What the whole pipeline leaves in typical loops. `counting_test "[timing]"` prints how the time
// of `place-boxes` grows with size.
#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <string>
#include <string_view>

#include "hir/analysis/loops.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "tests/support/counting_vm.h"
#include "tests/support/timing.h"

namespace tierup::test::counting {
namespace {

/// A loop that replaces `v`, in slot 0, by the body's `w`. `p` is the payload of `v`, `s` the state
/// at the start, and `kept` a value that stays in slot 1. Each name that the body defines, and each
/// use of those, ends in `$`.
std::string loopText(std::string_view body, int number = 0) {
  const std::string text = fmt::format(R"(
    before$: weight 1
      start$ = load_slot 0
      kept$ = load_slot 1
      x$ = context
      next -> loop$
    loop$: weight 100
      v$: value = phi before$ start$, latch$ w$
      i$: int = phi before$ x$, latch$ j$
      r$ = refine owned|borrowed v$
      p$ = unbox int r$
      s$ = state f0@0 [0: v$, 1: kept$]
      {}
      next -> latch$
    latch$: weight 100
      t$ = state f0@1 [0: w$, 1: kept$]
      release v$ state t$
      poll state t$
      j$ = add i$, x$
      c$ = lt j$, x$
      branch 64880 c$ -> loop$, after$
    after$: weight 1
      last$ = state f0@2 [0: w$, 1: kept$]
      seen$ = call_vm observe 2 2 x$ state last$
  )",
                                       body);
  std::string named;
  for (const char letter : text) {
    named += letter == '$' ? std::to_string(number) : std::string(1, letter);
  }
  return named;
}

/// The helpers that the loop calls in most of its iterations, in order.
std::string usualCalls(std::string_view body) {
  hir::Graph graph = hir::parse(vm(), loopText(body) + "return seen0");
  hir::optimize(graph, {.verifyEachPass = true});
  const hir::Loops loops(graph, hir::BlockOrder(graph));
  REQUIRE(loops.all().size() == 1);
  const hir::Loop& loop = loops.all()[0];
  std::string names;
  for (const hir::BlockId block : loop.blocks) {
    for (const hir::ValueId id : graph[block].instrs) {
      const Helper* helper = helperOf(graph, graph[id]);
      if (helper != nullptr && graph[block].weight > graph[loop.header].weight / 2) {
        names += helper->name + ' ';
      }
    }
  }
  return names;
}

constexpr std::string_view kDouble = R"(
  ok$ = is_box 1 p$
  guard speculation ok$ state s$
  n$ = open_box 1 p$
  m$ = fadd n$, n$
  q$ = new_box 1 m$
  w$ = box owned q$
)";

TEST_CASE("a loop that only computes calls nothing") { CHECK(usualCalls(kDouble).empty()); }

TEST_CASE("a rare call leaves the usual path only a release of what that call made") {
  CHECK(usualCalls(std::string(kDouble) + R"(
    rarely$ = eq i$, x$
    branch 600 rarely$ -> rare$, usual$
  rare$: weight 1
    both$ = state f0@3 [0: v$, 1: kept$, 2: w$]
    done$ = call_vm observe 3 3 x$ state both$
    next -> usual$
  usual$: weight 100
  )") == "release ");
}

TEST_CASE("a box that the loop stores is made, once") {
  CHECK(usualCalls(std::string(kDouble) + R"(
    retain w$
    store i64 field 16 i$, q$
  )") == "make_float release ");
}

TEST_CASE("a tuple that is unpacked vanishes, with the counts of what it held") {
  CHECK(usualCalls(std::string(kDouble) + R"(
    k$ = unbox int kept$
    item$ = box owned k$
    retain item$
    full$ = state f0@3 [0: v$, 1: kept$, 2: w$, 3: item$]
    o$ = allocate new_tuple state full$
    store i64 field 16 o$, q$
    store i64 field 24 o$, k$
    tuple$ = box owned o$
    packed$ = state f0@4 [0: v$, 1: kept$, 2: tuple$]
    poll state packed$
    first$ = load i64 field 16 o$
    result$ = box owned first$
    retain result$
    unpacked$ = state f0@5 [0: v$, 1: kept$, 2: result$]
    release tuple$ state unpacked$
  )")
            .empty());
}

TEST_CASE("an object of boxes that a loop carries vanishes") {
  CHECK(usualCalls(R"(
    old$ = load i64 field 16 p$
    ok$ = is_box 1 old$
    guard speculation ok$ state s$
    n$ = open_box 1 old$
    o$ = allocate new_record state s$
    zero$ = int 0
    known i64 field 16 o$, zero$
    m$ = fadd n$, n$
    q$ = new_box 1 m$
    store i64 field 16 o$, q$
    w$ = box owned o$
  )")
            .empty());
}

TEST_CASE("time against size", "[.][timing]") {
  fmt::print("instructions  place-boxes ms\n");
  for (const int loops : {20, 200, 2000}) {
    std::string text;
    for (int loop = 0; loop < loops; ++loop) {
      text += loopText(kDouble, loop) + fmt::format("next -> before{}\n", loop + 1);
    }
    const hir::Graph parsed = hir::parse(vm(), text + fmt::format("before{}:\nreturn x0", loops));
    fmt::print("{:12} {:15.2f}\n", parsed.instrs.size(), bestMilliseconds([&] {
                 hir::Graph graph = parsed;
                 hir::placeBoxes(graph, {});
               }));
  }
}

}  // namespace
}  // namespace tierup::test::counting
