// What must hold for any profile, on seeded random ones.
#include <algorithm>
#include <catch2/catch.hpp>
#include <map>
#include <random>
#include <sstream>

#include "hir/builder.h"
#include "hir/verifier.h"
#include "regions/check.h"
#include "regions/codec.h"
#include "regions/print.h"
#include "regions/select.h"
#include "regions/wire.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

constexpr uint32_t kFunctions = 3;
constexpr uint32_t kOffsets = 6;
constexpr uint32_t kLocals = 3;
constexpr uint32_t kSeeds = 120;

/// The same seed gives the same code, with `firstId` added to its ids.
class ProfileWriter {
 public:
  ProfileWriter(uint32_t seed, uint32_t firstId) : random_(seed), firstId_(firstId) {}

  std::string write() {
    for (uint32_t function = 0; function < kFunctions; ++function) {
      text_ << "function " << firstId_ + function << " f" << firstId_ << ' ' << kLocals << '\n';
      const uint32_t mostRuns = below(8) == 0 ? 1 : 100;
      for (uint32_t offset = 0; offset < kOffsets; ++offset) {
        for (uint32_t members = below(3) + (offset == 0 ? 1 : 0); members > 0; --members) {
          writeTranslation(offset, below(mostRuns));
        }
      }
    }
    return text_.str();
  }

 private:
  uint32_t below(uint32_t limit) { return static_cast<uint32_t>(random_() % limit); }
  uint32_t local() { return below(kLocals); }
  const char* type() { return std::array{"int", "float", "nil", "int|float"}[below(4)]; }

  void writeTranslation(uint32_t offset, uint32_t count) {
    text_ << "translation " << offset << ' ' << count;
    for (uint32_t slot = 0; slot < kLocals; ++slot) {
      if (below(4) == 0) {
        text_ << " guard " << slot << ' ' << type() << (below(2) == 0 ? " accepts any" : "");
      }
    }
    text_ << '\n';
    for (uint32_t label = below(4); label > 0; --label) {
      text_ << "  ";
      writeStatement(label);
      text_ << '\n';
    }
    text_ << "  ";
    writeEnd();
    text_ << '\n';
  }

  void writeStatement(uint32_t label) {
    switch (below(6)) {
      case 0:
        text_ << "set " << local() << " (box int (word " << firstId_ + below(9) << "))";
        break;
      case 1:
        text_ << "set " << local() << " (guard_type " << type() << " (get " << local() << "))";
        break;
      case 2:
        text_ << "set " << local() << " (box float (float 1)); assume " << firstId_ + below(9);
        break;
      case 3:
        text_ << "inline_call " << firstId_ + below(kFunctions + 1) << " 1 1 1 0 0 " << label << ' '
              << label << "; call_vm observe 1 3 (context) (int 0); label " << label;
        break;
      default:
        text_ << "jump_if " << label << " 0 (is_type " << type() << " (get " << local() << ")); ";
        writeEnd();
        text_ << "; label " << label;
    }
  }

  void writeEnd() {
    const uint32_t kind = below(10);
    if (kind < 6) {
      text_ << "goto " << below(kOffsets);
    } else if (kind < 9) {
      text_ << "inline_return (get " << local() << "); return (int 0)";
    } else {
      text_ << "inline_tail " << firstId_ + below(kFunctions) << " 0; return (int 1)";
    }
  }

  std::mt19937 random_;
  uint32_t firstId_;
  std::ostringstream text_;
};

std::string randomProfile(uint32_t seed, uint32_t firstId = 0) {
  return ProfileWriter(seed, firstId).write();
}

RegionOptions optionsFor(uint32_t seed) {
  RegionOptions options;
  options.mode = kRegionModes.at(seed % kRegionModes.size()).second;
  options.budget = seed % 3 == 0 ? 25 : options.budget;
  options.inlineBudget = 80;
  options.inlineTinyBudget = 20;
  return options;
}

TEST_CASE("Every selection is well formed, keeps to its budget and builds") {
  size_t inlined = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    INFO("seed " << seed);
    const Profile profile = parseProfile(randomProfile(seed));
    const RegionOptions options = optionsFor(seed);
    const std::vector<Translation> translations = profile.find(0)->unpack().translations;
    for (const Translation& entry : translations) {
      const Selection selection = selectRegion(testVm(), profile, {0, 0, entry.offset}, options);
      const Region& region = selection.region;
      REQUIRE_NOTHROW(checkRegion(testVm(), region));
      REQUIRE_NOTHROW(hir::verify(hir::buildRegion(testVm(), region)));
      CHECK(printRegion(testVm(), decodeRegion(encodeRegion(region))) ==
            printRegion(testVm(), region));

      uint64_t calleeSize = 0;
      for (const InlineDecision& decision : selection.decisions) {
        calleeSize += decision.verdict == InlineVerdict::Inlined ? decision.size : 0;
      }
      const std::vector<RegionBlock>& blocks = region.instances[0].blocks;
      CHECK(calleeSize <= options.inlineBudget + options.inlineTinyBudget);
      CHECK(
          (selection.size - calleeSize <= options.budget || blocks.back().offset == entry.offset));
      const auto leadsToEntry = [&](const Translation& from) {
        return std::ranges::count(from.arcs, entry.offset, &Arc::target) != 0;
      };
      // The selector merges and drops some translations of a chain, and their arcs with them.
      const auto isSurelyArc = [&](const Translation& from) {
        return leadsToEntry(from) &&
               std::ranges::count(translations, from.offset, &Translation::offset) == 1;
      };
      if (std::ranges::any_of(translations, isSurelyArc)) {
        CHECK(std::ranges::min(blocks, {}, &RegionBlock::offset).offset == blocks[0].offset);
      }
      inlined += region.instances.size() - 1;
    }
  }
  CHECK(inlined > kSeeds);
}

TEST_CASE("A region does not depend on ids, names or the sending order") {
  constexpr uint32_t kFirstId = 4'000'000'000;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    INFO("seed " << seed);
    const RegionOptions options = optionsFor(seed);
    Selection first = selectRegion(testVm(), parseProfile(randomProfile(seed)), {}, options);
    std::vector<wire::Function> functions = parseFunctions(randomProfile(seed, kFirstId));
    std::ranges::reverse(functions);
    Profile other;
    for (wire::Function& function : functions) {
      auto& translations = *function.mutable_translations();
      const auto firstOfLastChain = std::ranges::find(translations, translations.rbegin()->offset(),
                                                      &wire::Translation::offset);
      std::rotate(translations.begin(), firstOfLastChain, translations.end());
      apply(other, testVm(), function);
    }
    const Selection second = selectRegion(testVm(), other, {.function = kFirstId}, options);
    CHECK(regionIdentity(first.region) == regionIdentity(second.region));
    for (std::vector<uint32_t>* ids : {&first.functions, &first.symbols}) {
      for (uint32_t& id : *ids) {
        id += kFirstId;
      }
    }
    CHECK(first.functions == second.functions);
    CHECK(first.symbols == second.symbols);
  }
}

/// Runs a frame's blocks on leaf types alone, which is all that these bodies branch on.
class TypeRun {
 public:
  TypeRun(const Instance& instance, uint32_t seed) : instance_(instance), random_(seed) {
    std::ranges::generate(locals_, [&] { return anyLeaf(); });
  }

  /// The offset and the length of each block that it runs.
  std::vector<size_t> trail() {
    std::optional<uint32_t> next = 0;
    while (next && trail_.size() < 40) {
      const RegionBlock& block = instance_.blocks[*next];
      const bool passes = std::ranges::all_of(block.preconditions, [&](const Precondition& guard) {
        return (locals_.at(guard.slot) & guard.type) != 0;
      });
      next = passes ? run(block) : block.nextInChain;
    }
    return trail_;
  }

 private:
  TypeSet anyLeaf() { return parseTypes(std::array{"int", "float", "nil", "text"}[random_() % 4]); }

  std::optional<uint32_t> run(const RegionBlock& block) {
    trail_.insert(trail_.end(), {block.offset, block.body.size()});
    std::vector<TypeSet> results(block.body.size());
    std::optional<int64_t> skipTo;
    for (size_t index = 0;; ++index) {
      const Op& op = block.body[index];
      const TypeSet operand = op.operands.empty() ? 0 : results[op.operands[0]];
      if (skipTo) {
        skipTo = op.opcode == Opcode::Label && imm::label(op) == skipTo ? std::nullopt : skipTo;
      } else if (op.opcode == Opcode::Get) {
        results[index] = locals_.at(imm::slot(op));
      } else if (op.opcode == Opcode::Set) {
        locals_.at(imm::slot(op)) = operand;
      } else if (op.opcode == Opcode::Box) {
        results[index] = TypeSet{1} << imm::leaf(op);
      } else if (op.opcode == Opcode::CallVm) {
        locals_ = {locals_[0], anyLeaf(), anyLeaf()};
      } else if (op.opcode == Opcode::JumpIf && operand != 0) {
        skipTo = imm::label(op);
      } else if (op.opcode == Opcode::Goto) {
        return std::ranges::find(block.successors, imm::offset(op), &Successor::offset)->block;
      } else if (op.opcode == Opcode::IsType || op.opcode == Opcode::GuardType) {
        results[index] = operand & imm::types(op);
      }
      if (!skipTo && (op.opcode == Opcode::Return ||
                      (op.opcode == Opcode::GuardType && results[index] == 0))) {
        return std::nullopt;
      }
    }
  }

  const Instance& instance_;
  std::mt19937 random_;
  std::array<TypeSet, kLocals> locals_{};
  std::vector<size_t> trail_;
};

TEST_CASE("Pruning removes nothing that can run") {
  size_t pruned = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    INFO("seed " << seed);
    const Profile profile = parseProfile(randomProfile(seed));
    const auto ownFrame = [&](bool prunes) {
      return selectRegion(testVm(), profile, {}, {.pruneArcs = prunes}).region.instances[0];
    };
    const Instance small = ownFrame(true);
    const Instance large = ownFrame(false);
    pruned += large.blocks.size() - small.blocks.size();
    for (uint32_t run = 0; run < 30; ++run) {
      REQUIRE(TypeRun(small, run).trail() == TypeRun(large, run).trail());
    }
  }
  CHECK(pruned > kSeeds / 4);
}

TEST_CASE("A damaged body is refused, or else it selects and builds") {
  std::map<bool, size_t> outcomes;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    const std::string text = randomProfile(seed);
    const wire::Function original = parseFunctions(text)[0];
    Profile profile = parseProfile(text);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    for (int attempt = 0; attempt < 30; ++attempt) {
      INFO("seed " << seed << ", attempt " << attempt);
      wire::Function function = original;
      auto& body = *function.mutable_translations(0)->mutable_body();
      const int word = below(2) == 0 ? below(6) - 1 : below(kOpTable.size());
      body[below(body.size())] = word;
      const bool isValid = refusalOf([&] { apply(profile, testVm(), function); }) == "accepted";
      ++outcomes[isValid];
      if (isValid) {
        const Region region = selectRegion(testVm(), profile, {}, optionsFor(seed)).region;
        REQUIRE_NOTHROW(checkRegion(testVm(), region));
        REQUIRE_NOTHROW(hir::verify(hir::buildRegion(testVm(), region)));
      }
    }
  }
  CHECK(outcomes[true] > kSeeds);
  CHECK(outcomes[false] > kSeeds);
}

}  // namespace
}  // namespace tierup::test
