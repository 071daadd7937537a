// The SDK's side: the arena, and what the loader accepts.
#include <sys/mman.h>

#include <catch2/catch.hpp>
#include <cstring>
#include <fstream>
#include <list>
#include <random>
#include <sstream>

#include "proto/blob.pb.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using blob::Source;
using Catch::Contains;
using sdk::CodeArena;
using wire::Blob;

/// Uses every kind of import and of step. Adds symbol 0 to the floor of slot 0, unless that is 0.
const std::string& sampleBlob() {
  static const std::string kBlob = compileText(R"(
    entry:
      c = context
      v = load_slot 0
      x = unbox float v
      half = float 0.25
      more = fadd x half
      floor = ffloor more
      n = float_to_int floor
      call bump_counter c n
      zero = int 0
      o = virtual c, zero, v (allocate new_object $0 $1; store i64 layout 0 $3 $1; store value field 16 $3 $2)
      boxed = box object o
      s = state f0@0 [1: boxed]
      positive = lt zero n
      guard speculation positive state s
      poll state s
      base = word 0
      sum = add base n
      return sum)",
                                               baselineCompiler());
  return kBlob;
}

std::string protectionAt(const void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t start = 0;
    uintptr_t end = 0;
    char dash = 0;
    std::string protection;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> protection;
    if (start <= address && address < end) {
      return protection;
    }
  }
  return "unmapped";
}

/// Every protection that the program has asked for, a bit for each.
unsigned protectionsSeen = 0;

TEST_CASE("one blob runs at many addresses, each with its own bindings") {
  CodeArena first;
  CodeArena second;
  std::list<NativeRegion> copies;
  for (uint64_t i = 0; i < 40; ++i) {
    copies.emplace_back(sampleBlob(), std::vector{100 * i}, i % 2 == 0 ? first : second);
  }
  for (int64_t i = 0; NativeRegion& copy : copies) {
    Thread thread;
    thread.stack[0] = floatSlot(6.8);
    CHECK(copy.run(thread).result.bits == (100 * i++) + 7);
    thread.stack[0] = floatSlot(0);
    CHECK(copy.run(thread).kind == hir::Outcome::Kind::Exited);

    const auto* start = static_cast<const char*>(copy.code().start());
    CHECK(copy.code().contains(copy.code().entry()));
    CHECK(copy.code().contains(start + copy.code().size() - 1));
    CHECK_FALSE(copy.code().contains(start + copy.code().size()));
    CHECK_FALSE(copy.code().contains(start - 1));
  }
  copies.clear();
  CHECK(first.bytesInUse() == 0);
}

TEST_CASE("code is never writable and executable at once") {
  const std::string& blob = sampleBlob();
  CodeArena arena;
  protectionsSeen = 0;
  const NativeRegion first(blob, {0}, arena);
  const NativeRegion second(blob, {0}, arena);
  CHECK(protectionsSeen == ((1U << (PROT_READ | PROT_WRITE)) | (1U << (PROT_READ | PROT_EXEC))));
  CHECK(protectionAt(first.code().entry()) == "r-xp");
  CHECK(protectionAt(second.code().entry()) == "r-xp");
}

TEST_CASE("the arena packs, reuses and merges space, and returns empty chunks") {
  CodeArena arena;
  const auto a = arena.add(std::string(65, 'a'));
  const auto b = arena.add(std::string(64, 'b'));
  const auto c = arena.add(std::string(1, 'c'));
  const auto d = arena.add(std::string(1, 'd'));
  CHECK(b.data() == a.data() + 128);
  CHECK(c.data() == b.data() + 64);
  CHECK(arena.bytesInUse() == 320);

  arena.remove(a);
  arena.remove(c);
  arena.remove(b);
  const auto merged = arena.add(std::string(256, 'e'));
  CHECK(merged.data() == a.data());

  const auto huge = arena.add(std::string(3'000'000, 'f'));
  CHECK(huge.back() == std::byte{'f'});
  arena.remove(huge);
  CHECK(protectionAt(huge.data()) == "unmapped");
  arena.remove(merged);
  arena.remove(d);
  CHECK(arena.bytesMapped() == 0);
}

TEST_CASE("random use of an arena leaves every piece intact") {
  CodeArena arena;
  std::mt19937 random(1);
  std::vector<std::pair<std::span<std::byte>, std::string>> pieces;
  const auto removeOne = [&] {
    std::swap(pieces[random() % pieces.size()], pieces.back());
    const auto& [code, content] = pieces.back();
    REQUIRE(reinterpret_cast<uintptr_t>(code.data()) % blob::kCodeAlignment == 0);
    REQUIRE(std::memcmp(code.data(), content.data(), content.size()) == 0);
    arena.remove(code);
    pieces.pop_back();
  };
  for (int i = 0; i < 1500; ++i) {
    if (!pieces.empty() && random() % 5 < 2) {
      removeOne();
    } else {
      const std::string content(1 + (random() % 40'000), static_cast<char>(i));
      pieces.emplace_back(arena.add(content), content);
    }
  }
  CHECK(arena.bytesMapped() < 2 * arena.bytesInUse());
  while (!pieces.empty()) {
    removeOne();
  }
  CHECK(arena.bytesInUse() == 0);
  CHECK(arena.bytesMapped() == 0);
}

uint32_t wirePlace(Source source, uint32_t number) {
  return static_cast<uint32_t>(blob::place(source, number));
}

Blob::Exit& exitOf(Blob& blob) { return *blob.mutable_exits(0); }
Blob::Step& stepOf(Blob& blob, int step) { return *exitOf(blob).mutable_steps(step); }
Blob::Import& importOf(Blob& blob, Blob::Import::Kind kind) {
  return *std::ranges::find(*blob.mutable_imports(), kind, &Blob::Import::kind);
}
void setPayload(Blob& blob, Source source, uint32_t number) {
  exitOf(blob).set_slots(1, wirePlace(source, number));
}

TEST_CASE("a damaged blob is refused, and the error names the field", "[llvm]") {
  using Import = Blob::Import;
  const auto [problem, damage] = GENERATE(table<std::string, void (*)(Blob&)>({
      {"version", [](Blob& b) { b.set_version(2); }},
      {"processor", [](Blob& b) { b.set_processor(Blob::Processor{2}); }},
      {"code is missing", [](Blob& b) { b.clear_code(); }},
      {"entry", [](Blob& b) { b.set_entry(b.code().size()); }},
      {"eh_frame_size is outside", [](Blob& b) { b.clear_eh_frame_size(); }},
      {"eh_frame_size is outside", [](Blob& b) { b.set_eh_frame_offset(UINT32_MAX); }},
      {"eh_frame_offset", [](Blob& b) { b.set_eh_frame_offset(b.entry()); }},
      {"a CIE and an FDE", [](Blob& b) { b.set_eh_frame_size(8); }},
      {"payload_offset", [](Blob& b) { b.set_payload_offset(UINT32_MAX - 3); }},
      {"tag_offset is outside", [](Blob& b) { b.set_tag_offset(16); }},
      {"tag_offset is inside", [](Blob& b) { b.set_tag_offset(7); }},
      {"missing_tag", [](Blob& b) { b.set_missing_tag(256); }},
      {"not aligned", [](Blob& b) { b.mutable_imports(0)->set_offset(3); }},
      {"imports.offset does not ascend", [](Blob& b) { b.mutable_imports(1)->set_offset(0); }},
      {"imports.offset is outside", [](Blob& b) { b.mutable_code()->pop_back(); }},
      {"imports.offset is outside", [](Blob& b) { b.mutable_imports(0)->set_offset(0xfffffff8); }},
      {"imports.kind", [](Blob& b) { b.mutable_imports(0)->set_kind(Import::Kind{3}); }},
      {"unbound symbol", [](Blob& b) { importOf(b, Import::KIND_SYMBOL).set_number(1); }},
      {"no C address", [](Blob& b) { importOf(b, Import::KIND_HELPER).set_number(1000); }},
      {"no C address",
       [](Blob& b) {
         importOf(b, Import::KIND_HELPER).set_number(static_cast<uint32_t>(HelperId::SumBelow));
       }},
      {"runtime", [](Blob& b) { importOf(b, Import::KIND_RUNTIME).set_number(8); }},
      {"return_offset does not ascend", [](Blob& b) { b.mutable_exits()->SwapElements(0, 1); }},
      {"return_offset is outside", [](Blob& b) { exitOf(b).set_return_offset(b.code().size()); }},
      {"exits.kind", [](Blob& b) { exitOf(b).set_kind(5); }},
      {"exits.frames", [](Blob& b) { exitOf(b).clear_frames(); }},
      {"triples", [](Blob& b) { exitOf(b).add_slots(0); }},
      {"pairs", [](Blob& b) { exitOf(b).add_copies(0); }},
      {"none of the VM's",
       [](Blob& b) {
         exitOf(b).add_copies(0);
         exitOf(b).add_copies(blob::kClosureSlots);
       }},
      {"2 GiB", [](Blob& b) { exitOf(b).set_slots(0, 1U << 28U); }},
      {"closure", [](Blob& b) { exitOf(b).set_slots(0, blob::kClosureSlots); }},
      {"closure", [](Blob& b) { exitOf(b).set_slots(0, blob::kClosureSlots + 9); }},
      {"register", [](Blob& b) { setPayload(b, Source::Register, 33); }},
      {"register", [](Blob& b) { exitOf(b).set_context(wirePlace(Source::Register, info(kThisProcessor).returnAddress)); }},
      {"native frame", [](Blob& b) { setPayload(b, Source::Stack, b.native_frame_size()); }},
      {"constant", [](Blob& b) { setPayload(b, Source::Constant, b.constants_size()); }},
      {"unbound symbol", [](Blob& b) { setPayload(b, Source::Symbol, 1); }},
      {"no source", [](Blob& b) { setPayload(b, Source::None, 1); }},
      {"unknown source", [](Blob& b) { setPayload(b, Source{7}, 0); }},
      {"earlier call", [](Blob& b) { setPayload(b, Source::Step, 1); }},
      {"earlier call", [](Blob& b) { exitOf(b).set_frame(wirePlace(Source::Step, 0)); }},
      {"earlier call", [](Blob& b) { stepOf(b, 0).set_operands(0, wirePlace(Source::Step, 0)); }},
      {"steps.action", [](Blob& b) { stepOf(b, 0).set_action(Blob::Step::Action{5}); }},
      {"no C address", [](Blob& b) { stepOf(b, 0).set_number(1000); }},
      {"too many", [](Blob& b) { stepOf(b, 0).mutable_operands()->Resize(17, 0); }},
      {"size of a store", [](Blob& b) { stepOf(b, 1).set_number(16); }},
      {"and a word", [](Blob& b) { stepOf(b, 1).add_operands(0); }},
      {"and a value", [](Blob& b) { stepOf(b, 2).mutable_operands()->RemoveLast(); }},
  }));
  Blob blob;
  REQUIRE(blob.ParseFromString(sampleBlob()));
  damage(blob);
  CodeArena arena;
  CHECK_THROWS_WITH(NativeRegion(blob.SerializeAsString(), {0}, arena), Contains(problem));
  CHECK(arena.bytesMapped() == 0);
}

TEST_CASE("a blob that is cut short anywhere is refused") {
  for (size_t size = 0; size < sampleBlob().size(); ++size) {
    REQUIRE_THROWS_AS(NativeRegion(sampleBlob().substr(0, size), {0}), std::runtime_error);
  }
}

TEST_CASE("a blob with any one bit changed is loaded or refused in words") {
  int refused = 0;
  for (size_t bit = 0; bit < 8 * sampleBlob().size(); ++bit) {
    std::string blob = sampleBlob();
    blob[bit / 8] = static_cast<char>(blob[bit / 8] ^ (1 << (bit % 8)));
    try {
      const NativeRegion region(blob, {0});
    } catch (const std::runtime_error& error) {
      REQUIRE_THAT(error.what(), Contains("bad blob"));
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("bindings that lack what a blob needs are refused") {
  const std::vector<uint64_t> symbols{0};
  const std::vector<void*>& helpers = helperAddresses();
  const sdk::ExitHandler handler = [](void*, uint32_t, const sdk::MachineState&, void*, void*) {
    return int64_t{0};
  };
  const auto load = [](const sdk::Bindings& bindings) {
    const sdk::LoadedCode code(sharedArena(), sampleBlob(), bindings);
  };
  CHECK_NOTHROW(load({symbols, helpers, handler, nullptr, 1}));
  CHECK_THROWS_WITH(load({symbols, helpers, handler, nullptr, 0}), Contains("function"));
  CHECK_THROWS_WITH(load({symbols, helpers}), Contains("no exit handler"));
  CHECK_THROWS_WITH(load({{}, helpers, handler}), Contains("symbol"));
  CHECK_THROWS_WITH(load({symbols, {}, handler}), Contains("helper"));
}

}  // namespace
}  // namespace tierup::test

// The test program is linked with --wrap for these two.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int __real_mprotect(void* start, size_t size, int protection);
void* __real_mmap(void* start, size_t size, int protection, int flags, int file, off_t offset);

int __wrap_mprotect(void* start, size_t size, int protection) {
  tierup::test::protectionsSeen |= 1U << protection;
  return __real_mprotect(start, size, protection);
}

void* __wrap_mmap(void* start, size_t size, int protection, int flags, int file, off_t offset) {
  tierup::test::protectionsSeen |= 1U << protection;
  return __real_mmap(start, size, protection, flags, file, offset);
}
}
// NOLINTEND(readability-identifier-naming)
