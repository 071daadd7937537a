#include "server/tool/explain/packages.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

/// "./a/b" gives "/a/b/".
std::string enclosed(const std::string& path) {
  return ("/" / std::filesystem::path(path) / "").lexically_normal();
}

/// The package that a path starts with: a folder, or a file without its extension.
std::string firstPartOf(const std::string& path) {
  const size_t slash = path.find('/');
  return path.substr(0, slash != std::string::npos ? slash : path.rfind('.'));
}

}  // namespace

Packages::Packages(const std::vector<std::string>& own, const std::vector<std::string>& libraries) {
  for (const auto* paths : {&own, &libraries}) {
    for (const std::string& path : *paths) {
      const std::string text = enclosed(printable(path));
      const std::string name = std::filesystem::path(text).parent_path().filename();
      const std::string option = (paths == &own ? "--own " : "--library ") + printable(path);
      if (name.empty()) {
        throw std::runtime_error(option + " must have the name of a folder or a file");
      }
      rules_.push_back({.text = text,
                        .package = name,
                        .nameLength = name.size() + 1,
                        .isOwn = paths == &own,
                        .unusedOption = option});
    }
  }
}

void Packages::addMarker(const std::string& marker, const std::string& package) {
  const bool isAtStart = !marker.starts_with('/');
  rules_.push_back({.text = isAtStart ? '/' + marker : marker,
                    .isAtStart = isAtStart,
                    .package = package.empty() ? std::nullopt : std::optional(package),
                    .nameLength = isAtStart ? marker.size() : 0});
}

uint32_t Packages::numberOf(const std::string& name) {
  const auto known = std::find(names_.begin() + 1, names_.end(), name);
  const auto number = static_cast<uint32_t>(known - names_.begin());
  if (known == names_.end()) {
    names_.push_back(name);
  }
  return number;
}

// The rule that reaches furthest wins, so `--own app` leaves app/venv/.../site-packages alone.
Packages::Membership Packages::classify(const std::string& path) {
  const std::string whole = '/' + path + '/';
  const Rule* best = nullptr;
  size_t bestEnd = 0;
  for (Rule& rule : rules_) {
    const size_t start = whole.rfind(rule.text, rule.isAtStart ? 0 : std::string::npos);
    if (start == std::string::npos) {
      continue;
    }
    rule.unusedOption.clear();
    if (const size_t end = start + rule.text.size(); end > bestEnd) {
      best = &rule;
      bestEnd = end;
    }
  }
  if (best == nullptr || best->isOwn) {
    return {};
  }
  const std::string name = path.substr(std::min(bestEnd - best->nameLength - 1, path.size()));
  return {numberOf(best->package.value_or(firstPartOf(name))), name.size()};
}

void Packages::checkOptions() const {
  for (const Rule& rule : rules_) {
    if (!rule.unusedOption.empty()) {
      throw std::runtime_error(rule.unusedOption + " names no folder or file in the recording");
    }
  }
}

}  // namespace tierup::server::explain
