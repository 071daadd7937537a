// Targets, reuse of a compiler, and the quality of what it emits.
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <chrono>
#include <sstream>

#include "tests/llvm_backend/native_region.h"
#include "tests/llvm_backend/sample_regions.h"

namespace tierup::test {
namespace {

using backend::Compiler;
using Catch::Contains;

Vm vmFor(const std::string& triple, std::vector<std::string> features = {}) {
  Vm vm = testVm();
  vm.triple = triple;
  vm.cpuFeatures = std::move(features);
  return vm;
}

/// For x86-64, on any processor.
std::string assemblyOf(std::string_view text) {
  return Compiler(vmFor("x86_64-linux-gnu")).printAssembly(parseGraph(text));
}

/// The mnemonics from the head of the one aligned loop to the jump back to it.
std::vector<std::string> loopOf(const std::string& assembly) {
  std::istringstream lines(assembly.substr(assembly.find(".p2align\t5")));
  std::string line;
  std::string head;
  std::getline(lines, line);
  std::getline(lines, head, ':');
  std::vector<std::string> mnemonics;
  while (std::getline(lines, line) && !line.ends_with(head)) {
    if (line.starts_with('\t')) {
      REQUIRE_THAT(line, !Contains("%rsp") && !Contains("call"));
      std::istringstream(line) >> mnemonics.emplace_back();
    }
  }
  REQUIRE(line.ends_with(head));
  return mnemonics;
}

TEST_CASE("only Linux on x86-64 and AArch64 is a target") {
  for (const char* triple : {"x86_64-pc-linux-gnu", "x86_64-linux-gnu", "x86_64-linux-musl",
                             "aarch64-unknown-linux-gnu", "aarch64-linux-gnu"}) {
    CHECK_NOTHROW(Compiler(vmFor(triple)));
  }
  for (const char* triple :
       {"aarch64_be-linux-gnu", "aarch64-linux-gnu_ilp32", "aarch64-apple-darwin",
        "riscv64-linux-gnu", "i686-pc-linux-gnu", "x86_64-linux-gnux32", "x86_64-pc-windows-msvc",
        "x86_64-apple-darwin", ""}) {
    CHECK_THROWS_WITH(Compiler(vmFor(triple)),
                      Contains(triple) && Contains("Linux on x86-64 and AArch64"));
  }
}

TEST_CASE("an unknown CPU feature is refused by name") {
  for (const char* feature : {"avx3", "+avx2", "avx2,sse", ""}) {
    CHECK_THROWS_WITH(Compiler(vmFor("x86_64-linux-gnu", {"avx2", feature})),
                      Contains(fmt::format("unknown CPU feature '{}'", feature)));
  }
  CHECK_THROWS_WITH(Compiler(vmFor("aarch64-linux-gnu", {"neon", "avx2"})),
                    Contains("'avx2': use LLVM's names for AArch64"));
  CHECK_THROWS_WITH(Compiler(vmFor("x86_64-linux-gnu", {"a\nb"})), Contains("'a\\0Ab'"));
}

TEST_CASE("code uses the client's features, and no others") {
  const hir::Graph graph = parseGraph(R"(
    entry:
      v = load_slot 0
      x = unbox float v
      y = fceil x
      n = float_to_int y
      return n)");
  CHECK_THAT(Compiler(vmFor("x86_64-linux-gnu")).printAssembly(graph),
             Contains("ceil") && !Contains("roundsd"));
  CHECK_THAT(Compiler(vmFor("x86_64-linux-gnu", {"sse4.1"})).printAssembly(graph),
             Contains("\troundsd"));
  CHECK_THAT(Compiler(vmFor("x86_64-linux-gnu", {"avx2"})).printAssembly(graph),
             Contains("\tvroundsd"));
}

TEST_CASE("code for another processor is refused by the loader") {
  const Vm other =
      vmFor(kThisProcessor == Processor::Amd64 ? "aarch64-linux-gnu" : "x86_64-linux-gnu");
  const std::string blob = Backend(other).compile(parseGraph(arraySumText(), other));
  CHECK_THROWS_WITH(NativeRegion(blob), Contains("processor is not this one"));
}

TEST_CASE("equal graphs give equal blobs, whatever was compiled before") {
  const hir::Graph graph = parseGraph(objectCodeText(24));
  const std::string first = Backend(hostVm()).compile(graph);
  compileText(nbodyText());
  CHECK(hostCompiler().compile(graph) == first);
}

TEST_CASE("a graph whose frames are not lowered is refused") {
  CHECK_THROWS_WITH(compileText(R"(
    entry:
      c = context
      s = state f0@0 []
      r = call_vm observe 0 0 c c state s
      return r)"),
                    Contains("not lowered"));
}

TEST_CASE("a compiler does not grow with use") {
  const auto heapAfter = [](int compiles) {
    for (int i = 0; i < compiles; ++i) {
      static int serial = 0;
      compileText(
          fmt::format("entry:\n s = state f0@0 []\n w = word {0}\n n = int {0}\n"
                      "sum = add_checked w n state s\n return sum",
                      ++serial));
    }
    return static_cast<int64_t>(mallinfo2().uordblks);
  };
  const int64_t warm = heapAfter(50);
  CHECK(heapAfter(300) - warm < 300 * 100);
}

TEST_CASE("an array loop is tests, an addition from memory and counting") {
  CHECK(loopOf(assemblyOf(arraySumText())) ==
        std::vector<std::string>{"testl", "jne", "cmpb", "jne", "addsd", "incq", "addq", "cmpq"});
}

TEST_CASE("hot loops are as short as at -O2, and use no native stack") {
  const hir::Graph graph = parseGraph(GENERATE(arraySumText(), nbodyText()));
  const Vm vm = vmFor("x86_64-linux-gnu", {"avx2"});
  const std::string quick = Compiler(vm).printAssembly(graph);
  const std::string full = Compiler(vm, {.fullPipeline = true}).printAssembly(graph);
  CHECK(loopOf(quick).size() <= loopOf(full).size());
}

TEST_CASE("a payload that is used as a float never visits an integer register") {
  const auto text = [](const char* otherUse) {
    return fmt::format(R"(
      entry:
        c = context
        f = frame
        first = load_slot 0
        next -> loop
      loop:
        carried: value = phi entry first, loop chosen
        x = unbox float carried
        store f64 global 16 c x
        fresh = load value cell 0 f
        tag = tag_of carried
        low = lt tag c
        chosen = select low carried fresh
        {}
        call skipped_allocation c
        same = feq x x
        branch 60000 same -> loop, end
      end:
        return c)",
                       otherUse);
  };
  const auto lowered = [&](const char* use) {
    return Compiler(testVm()).printLlvm(parseGraph(text(use)));
  };
  CHECK_THAT(lowered(""), Contains("phi double") && !Contains("bitcast"));
  CHECK_THAT(lowered("n = unbox int chosen\nstore i64 global 24 c n"), !Contains("phi double"));
}

TEST_CASE("a payload is not read late, past a store to it") {
  NativeRegion region(compileText(R"(
    entry:
      s = state f0@0 []
      old = load_slot 0
      other = load_slot 1
      store_slot 0 0 other
      checked = guard_type int old state s
      n = unbox int checked
      return n)"));
  Thread thread;
  thread.stack[0] = intSlot(1);
  thread.stack[1] = intSlot(2);
  CHECK(region.run(thread).result.bits == 1);
}

TEST_CASE("constants, symbols and boxes cost an exit no code") {
  const auto size = [](const char* slots) {
    return NativeRegion(compileText(fmt::format(R"(
      entry:
        c = context
        big = int 81985529216486896
        a = address 0
        boxed_big = box int big
        boxed_a = box object a
        boxed_c = box int c
        o = virtual c, big (allocate new_object $0 $1)
        boxed_o = box object o
        s = state f0@0 [{}]
        poll state s
        return c)",
                                                slots)),
                        {8})
        .code()
        .size();
  };
  CHECK(size("0: boxed_big, 1: boxed_a, 2: boxed_c, 3: boxed_o") == size(""));
}

TEST_CASE("loads of a volatile class are all performed, and others are shared") {
  const auto loads = [](const char* memoryClass) {
    const std::string assembly = assemblyOf(fmt::format(R"(
      entry:
        c = context
        a = load i64 {0} 1000 c
        b = load i64 {0} 1000 c
        product = mul a b
        return product)",
                                                        memoryClass));
    return assembly.find("1000(") == assembly.rfind("1000(") ? 1 : 2;
  };
  CHECK(loads("trap") == 2);
  CHECK(loads("global") == 1);
}

TEST_CASE("branch weights choose the path that falls through") {
  const int64_t odds = GENERATE(100, 65000);
  const std::string assembly = assemblyOf(fmt::format(R"(
    entry:
      c = context
      f = frame
      less = lt c f
      branch {} less -> yes, no
    yes:
      store i64 global 1111 c f
      return c
    no:
      store i64 global 2222 c c
      return f)",
                                                      odds));
  CHECK((assembly.find("1111(") < assembly.find("2222(")) == (odds > 32768));
}

// Prints the figures of docs/compiler.md.
TEST_CASE("compile latency", "[.latency]") {
  for (const auto& [name, text] :
       {std::pair("array loop", arraySumText()), std::pair("n-body", nbodyText()),
        std::pair("objects", objectCodeText(16)), std::pair("objects", objectCodeText(64)),
        std::pair("objects", objectCodeText(640))}) {
    const hir::Graph graph = parseGraph(text);
    fmt::print("{}, {} instructions", name, graph.instrs.size());
    const auto measure = [&](const char* backend, auto compiler) {
      std::string blob;
      std::vector<std::chrono::duration<double, std::milli>> times;
      for (int i = 0; i < 21; ++i) {
        const auto start = std::chrono::steady_clock::now();
        blob = compiler.compile(graph);
        times.emplace_back(std::chrono::steady_clock::now() - start);
      }
      const NativeRegion region(blob, std::vector<uint64_t>(16));
      fmt::print("; {}: {:.2f} ms, {} exits, {} bytes of code", backend,
                 std::ranges::min(times).count(), region.code().exits().size(),
                 region.code().size());
    };
    measure("first tier", first_tier::Compiler(hostVm()));
    measure("LLVM", Compiler(hostVm()));
    measure("-O2", Compiler(hostVm(), {.fullPipeline = true}));
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace tierup::test
