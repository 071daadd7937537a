// Tells the user's own files from those of libraries, by their paths.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tierup::server::explain {

class Packages {
 public:
  /// The package of each file that no rule makes a library's.
  static constexpr uint32_t kOwn = 0;

  struct Membership {
    uint32_t package = kOwn;
    /// How much of the path's end its library calls it by.
    size_t nameLength = 0;
  };

  /// The paths of --own and --library.
  Packages(const std::vector<std::string>& own, const std::vector<std::string>& libraries);

  /// As Start.Library of journal.proto.
  void addMarker(const std::string& marker, const std::string& package);
  Membership classify(const std::string& path);
  /// Throws if an option has matched no file, since it was then misspelt.
  void checkOptions() const;

  [[nodiscard]] const std::string& nameOf(uint32_t package) const { return names_[package]; }

 private:
  struct Rule {
    /// What a path must hold, once it has a slash at each end.
    std::string text;
    bool isAtStart = false;
    /// None if the folder or file after the text names it.
    std::optional<std::string> package;
    /// How much of the text's end is part of what the library calls a file.
    size_t nameLength = 0;
    bool isOwn = false;
    /// The option that it came from, until it has matched.
    std::string unusedOption;
  };

  uint32_t numberOf(const std::string& name);

  std::vector<Rule> rules_;
  std::vector<std::string> names_{"your code"};
};

}  // namespace tierup::server::explain
