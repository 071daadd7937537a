// The recorded program: its files, its functions, and what the VM said of their instructions.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "clients/sdk/tierup_journal.h"
#include "server/tool/explain/packages.h"

namespace tierup::journal {
class File;
class Observations;
class Source;
}  // namespace tierup::journal

namespace tierup::server::explain {

/// An offset in a function, by the client's id.
struct Spot {
  uint32_t function = 0;
  uint32_t offset = 0;

  auto operator<=>(const Spot&) const = default;
};

struct Line {
  uint32_t file = 0;
  uint32_t number = 0;

  auto operator<=>(const Line&) const = default;
};

/// The line of the user's own that something ran for: the innermost of theirs on the stack.
using Caller = std::optional<Line>;

/// Where time went. A line of the user's own is its own caller.
struct Place {
  Line line;
  Caller caller;

  auto operator<=>(const Place&) const = default;
};

struct File {
  std::string path;
  /// The shortest end of the path that no other file has, and that shows its package.
  std::string name;
  std::vector<std::string> lines;
  /// It stands in for a function with no source, and its line numbers are offsets.
  bool isBytecode = false;
  Packages::Membership membership;
};

/// All that was ever observed at one instruction.
struct Operation {
  struct Case {
    tierup_aspect aspect{};
    std::string text;
    /// The moment at which it was first reported.
    uint64_t since = 0;
    /// It is in the latest report too.
    bool isCurrent = true;
  };
  std::string name;
  std::vector<Case> cases;

  /// The cases of an aspect that were first reported in this span of moments.
  [[nodiscard]] std::vector<std::string> met(tierup_aspect aspect, uint64_t from = 0,
                                             uint64_t to = UINT64_MAX) const;
};

struct SourceFunction {
  struct Instruction {
    uint32_t offset, distance, line;
  };
  struct Local {
    uint32_t slot;
    std::string name;
    uint32_t from, to;
  };
  std::string name;
  Line start;
  std::vector<Instruction> instructions;
  std::vector<Local> locals;
  /// By the instruction's lowest offset.
  std::map<uint32_t, Operation> operations;
  std::set<std::string> remarks;
};

/// Whatever takes a function's id throws InvalidInput if there is no such function.
class Program {
 public:
  /// How an event numbers files.
  enum class Numbering : uint8_t { OfFiles, OfSamples };

  explicit Program(Packages packages) : packages_(std::move(packages)) {}

  void add(const journal::File& file);
  void addSampledFile(const std::string& name);
  /// Samples number their files from 0 again.
  void forgetSampledFiles() { sampledFiles_.clear(); }
  void add(const journal::Source& source);
  void add(const journal::Observations& observations, uint64_t moment);
  void addRemark(uint32_t id, const std::string& text);
  /// Does nothing if the function has a source.
  void addWithoutSource(uint32_t id, const std::string& name);
  /// Its bytecode's memory may now be another's.
  void forget(uint32_t id);
  /// Once all files are known.
  void nameFiles();

  Packages& packages() { return packages_; }
  [[nodiscard]] const Packages& packages() const { return packages_; }
  [[nodiscard]] uint32_t packageOf(Line line) const { return files_[line.file].membership.package; }
  [[nodiscard]] bool isOwn(Line line) const { return packageOf(line) == Packages::kOwn; }
  /// The frames in an event's `callers`. Throws InvalidInput.
  [[nodiscard]] std::vector<Line> framesIn(std::span<const uint32_t> callers,
                                           Numbering numbering) const;
  /// The frames are from the inside.
  [[nodiscard]] Caller callerAmong(std::span<const Line> frames) const;
  /// For a line that ran below a caller.
  [[nodiscard]] Place placeOf(Line line, Caller caller) const {
    return {line, isOwn(line) ? line : caller};
  }

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  [[nodiscard]] const std::map<uint32_t, SourceFunction>& functions() const { return functions_; }
  [[nodiscard]] const SourceFunction& function(uint32_t id) const;
  /// The instruction at a Sample's address, as of the events so far.
  [[nodiscard]] std::optional<Spot> spotAt(uint64_t address) const;
  [[nodiscard]] Line lineOf(Spot spot) const;
  /// Null if nothing was observed there.
  [[nodiscard]] const Operation* operationAt(Spot spot) const;
  /// "'x'", or "slot 3".
  [[nodiscard]] std::string nameOfSlot(Spot spot, uint32_t slot) const;

  /// "file:12"
  [[nodiscard]] std::string label(Line line) const;
  /// Without its indentation; empty if the source is missing.
  [[nodiscard]] std::string text(Line line) const;
  /// "name (file:12)", or "the function at file:12".
  [[nodiscard]] std::string title(uint32_t id) const;

 private:
  struct Bytecode {
    uint64_t size;
    uint32_t function;
  };

  struct Latest {
    uint32_t file;
    /// Otherwise only samples have named it.
    bool isRecorded;
  };

  Latest& addFile(const std::string& path);

  Packages packages_;
  std::vector<File> files_;
  /// For each File event, and each file that samples name, its place in `files_`.
  std::vector<uint32_t> recordedFiles_;
  std::vector<uint32_t> sampledFiles_;
  /// By path.
  std::map<std::string, Latest> latestFiles_;
  std::map<uint32_t, SourceFunction> functions_;
  std::map<uint64_t, Bytecode> bytecode_;
  std::map<uint32_t, uint64_t> addresses_;
};

}  // namespace tierup::server::explain
