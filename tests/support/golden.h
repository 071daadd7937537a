// Golden files. With TIERUP_UPDATE_GOLDEN=1 in the environment, they are rewritten.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tierup::test {

// All paths are relative to the repository's tests/ folder.

std::string readTestFile(const std::string& path);

/// The paths of a folder's files with this extension, such as ".hir", sorted.
std::vector<std::string> listTestFiles(const std::string& folder, std::string_view extension);

/// The expected text, or "" if the file is missing: `CHECK(text == golden("hir/x.txt", text))`.
std::string golden(const std::string& path, const std::string& actual);

}  // namespace tierup::test
