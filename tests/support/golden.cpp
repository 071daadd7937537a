#include "tests/support/golden.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace tierup::test {
namespace {

std::filesystem::path locate(const std::string& path) {
  return std::filesystem::path(TIERUP_TESTS_DIR) / path;
}

}  // namespace

std::string readTestFile(const std::string& path) {
  std::ifstream file(locate(path), std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + locate(path).string());
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> listTestFiles(const std::string& folder, std::string_view extension) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(locate(folder))) {
    if (entry.path().extension() == extension) {
      paths.push_back((folder / entry.path().filename()).string());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::string golden(const std::string& path, const std::string& actual) {
  const std::filesystem::path file = locate(path);
  const char* update = std::getenv("TIERUP_UPDATE_GOLDEN");
  if (update != nullptr && std::string_view(update) == "1") {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << actual;
  }
  return std::filesystem::exists(file) ? readTestFile(path) : "";
}

}  // namespace tierup::test
