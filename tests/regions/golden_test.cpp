// Each cases/NAME.profile is a profile (see profile_text.h) and commands; NAME.txt is their output.
//
//   select FUNCTION OFFSET [SETTING]...
//
// A setting is `mode=MODE`, `FLAG=NUMBER`, `live=SLOT:TYPES`, `compiled=OFFSET` or `full=1`.
// Lines that start with `>` are copied to the output.
#include <algorithm>
#include <catch2/catch.hpp>
#include <sstream>

#include "regions/check.h"
#include "regions/print.h"
#include "regions/select.h"
#include "tests/regions/profile_text.h"
#include "tests/support/golden.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

struct Command {
  Request request;
  RegionOptions options;
  RegionDetail detail = RegionDetail::Outline;

  void set(const std::string& name, const std::string& value) {
    if (name == "mode") {
      const auto* mode = std::ranges::find_if(
          kRegionModes, [&](const auto& named) { return named.first == value; });
      REQUIRE(mode != kRegionModes.end());
      options.mode = mode->second;
    } else if (name == "live") {
      const TypeSet type = parseTypes(value.substr(value.find(':') + 1));
      request.liveTypes.push_back({static_cast<uint32_t>(std::stoul(value)), type, type});
    } else if (name == "compiled") {
      request.compiledOffsets.insert(static_cast<uint32_t>(std::stoul(value)));
    } else if (name == "full") {
      detail = RegionDetail::Full;
    } else {
      const auto flag = std::ranges::find(regionFlags(), name, &RegionFlag::name);
      REQUIRE(flag != regionFlags().end());
      std::visit([&](auto member) { std::istringstream(value) >> options.*member; }, flag->member);
    }
  }
};

std::string run(const Profile& profile, std::istream& words) {
  Command command;
  words >> command.request.function >> command.request.offset;
  for (std::string word; words >> word;) {
    command.set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  Selection selection;
  try {
    selection = selectRegion(testVm(), profile, command.request, command.options);
  } catch (const std::runtime_error& error) {
    return std::string("failure: ") + error.what() + '\n';
  }
  checkRegion(testVm(), selection.region);
  return printSelection(testVm(), selection, command.detail);
}

TEST_CASE("Selections match their golden files") {
  const std::vector<std::string> paths = listTestFiles("regions/cases", ".profile");
  REQUIRE(!paths.empty());
  for (const std::string& path : paths) {
    INFO(path);
    const std::string input = readTestFile(path);
    const Profile profile = parseProfile(input);
    std::string output;
    std::istringstream lines(input);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string keyword;
      words >> keyword;
      if (keyword == ">") {
        output += line + '\n';
      } else if (line.starts_with("select ")) {
        output += line + '\n' + run(profile, words) + '\n';
      }
    }
    CHECK(output == golden(path.substr(0, path.rfind('.')) + ".txt", output));
  }
}

}  // namespace
}  // namespace tierup::test
