#include "server/tool/explain/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "proto/journal.pb.h"
#include "regions/invalid_input.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

using Instruction = SourceFunction::Instruction;

constexpr size_t kLongestLine = 400;
constexpr size_t kTabWidth = 4;

std::string displayed(std::string_view line) {
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  std::string spaced;
  for (const char c : line) {
    spaced.append(c == '\t' ? kTabWidth - (spaced.size() % kTabWidth) : 1, c == '\t' ? ' ' : c);
  }
  return shortened(printable(spaced), kLongestLine);
}

/// The last instruction whose member is at most the value; null if there is none.
const Instruction* covering(const SourceFunction& function, uint32_t Instruction::* member,
                            uint64_t value) {
  const auto after = std::ranges::upper_bound(function.instructions, value, {}, member);
  return after == function.instructions.begin() ? nullptr : &*std::prev(after);
}

/// The path and each of its ends that starts after a slash, shortest first.
std::vector<std::string> endsOf(const std::string& path) {
  std::vector<std::string> ends{path};
  // Only a real path is cut: a chunk's name may be any text.
  if ((path.starts_with('/') || path.find_first_of(" <") == std::string::npos) &&
      !path.ends_with('/')) {
    for (size_t slash = 0; (slash = path.find('/', slash)) != std::string::npos;) {
      ends.insert(ends.begin(), path.substr(++slash));
    }
  }
  return ends;
}

}  // namespace

std::vector<std::string> Operation::met(tierup_aspect aspect, uint64_t from, uint64_t to) const {
  std::vector<std::string> texts;
  for (const Case& each : cases) {
    if (each.aspect == aspect && each.since >= from && each.since < to) {
      texts.push_back(aspect == TIERUP_ASPECT_OPERANDS && each.text.find(',') != std::string::npos
                          ? "(" + each.text + ")"
                          : each.text);
    }
  }
  return texts;
}

Program::Latest& Program::addFile(const std::string& path) {
  files_.push_back({.path = path, .membership = packages_.classify(path)});
  return latestFiles_[path] = {static_cast<uint32_t>(files_.size() - 1), false};
}

void Program::addSampledFile(const std::string& name) {
  const std::string path = printable(name);
  const auto known = latestFiles_.find(path);
  sampledFiles_.push_back((known != latestFiles_.end() ? known->second : addFile(path)).file);
}

void Program::add(const journal::File& file) {
  const std::string path = printable(file.name());
  const auto known = latestFiles_.find(path);
  Latest& latest =
      known != latestFiles_.end() && !known->second.isRecorded ? known->second : addFile(path);
  latest.isRecorded = true;
  recordedFiles_.push_back(latest.file);
  File& added = files_[latest.file];
  std::istringstream text(file.text());
  for (std::string line; std::getline(text, line);) {
    added.lines.push_back(displayed(line));
  }
}

void Program::add(const journal::Source& source) {
  if (source.file() >= recordedFiles_.size()) {
    throw InvalidInput("source.file: there is no such file");
  }
  if (source.instructions_size() % 3 != 0) {
    throw InvalidInput("source.instructions: must be three numbers for each");
  }
  SourceFunction function{.name = printable(source.name()),
                          .start = {recordedFiles_[source.file()], std::max(source.line(), 1U)}};
  // An instruction with no line is counted with the one before it.
  uint32_t line = function.start.number;
  for (int i = 0; i < source.instructions_size(); i += 3) {
    line = source.instructions(i + 2) != 0 ? source.instructions(i + 2) : line;
    function.instructions.push_back({source.instructions(i), source.instructions(i + 1), line});
  }
  if (!std::ranges::is_sorted(function.instructions, {}, &Instruction::offset) ||
      !std::ranges::is_sorted(function.instructions, {}, &Instruction::distance)) {
    throw InvalidInput("source.instructions: must ascend");
  }
  for (const journal::Source::Local& local : source.locals()) {
    function.locals.push_back({local.slot(), printable(local.name()), local.from(), local.to()});
  }
  functions_[source.function()] = std::move(function);
  bytecode_[source.address()] = {source.size(), source.function()};
  addresses_[source.function()] = source.address();
}

void Program::add(const journal::Observations& observations, uint64_t moment) {
  // A function that was about to be freed has no source.
  const auto found = functions_.find(observations.function());
  if (found == functions_.end() || observations.entries().empty()) {
    return;
  }
  for (auto& [offset, operation] : found->second.operations) {
    for (Operation::Case& each : operation.cases) {
      each.isCurrent = false;
    }
  }
  for (const journal::Observations::Entry& entry : observations.entries()) {
    if (!journal::Observations::Aspect_IsValid(entry.aspect())) {
      continue;
    }
    Operation& operation = found->second.operations[entry.offset()];
    const auto aspect = static_cast<tierup_aspect>(entry.aspect());
    std::string text = printable(entry.text());
    const auto same = std::ranges::find_if(operation.cases, [&](const Operation::Case& each) {
      return each.aspect == aspect && each.text == text;
    });
    if (aspect == TIERUP_ASPECT_OPERATION) {
      operation.name = std::move(text);
    } else if (same != operation.cases.end()) {
      same->isCurrent = true;
    } else {
      operation.cases.push_back({aspect, std::move(text), moment});
    }
  }
}

void Program::addRemark(uint32_t id, const std::string& text) {
  if (const auto found = functions_.find(id); found != functions_.end()) {
    found->second.remarks.insert(printable(text));
  }
}

void Program::addWithoutSource(uint32_t id, const std::string& name) {
  if (!functions_.contains(id)) {
    functions_[id] = {.name = printable(name), .start = {static_cast<uint32_t>(files_.size()), 0}};
    files_.push_back({.path = printable(name), .isBytecode = true});
  }
}

void Program::forget(uint32_t id) {
  if (const auto address = addresses_.extract(id)) {
    bytecode_.erase(address.mapped());
  }
}

void Program::nameFiles() {
  std::map<std::string, int> uses;
  for (const File& file : files_) {
    for (const std::string& end : endsOf(file.path)) {
      ++uses[end];
    }
  }
  for (File& file : files_) {
    const std::vector<std::string> ends = endsOf(file.path);
    const auto own = std::ranges::find_if(ends, [&](const std::string& end) {
      return uses[end] == 1 && end.size() >= file.membership.nameLength;
    });
    file.name = own != ends.end() ? *own : file.path;
  }
}

std::vector<Line> Program::framesIn(std::span<const uint32_t> callers, Numbering numbering) const {
  const std::vector<uint32_t>& files =
      numbering == Numbering::OfFiles ? recordedFiles_ : sampledFiles_;
  if (callers.size() % 2 != 0) {
    throw InvalidInput("callers: must be two numbers for each");
  }
  std::vector<Line> frames;
  for (size_t i = 0; i < callers.size(); i += 2) {
    if (callers[i] >= files.size()) {
      throw InvalidInput("callers: there is no such file");
    }
    frames.push_back({files[callers[i]], callers[i + 1]});
  }
  return frames;
}

Caller Program::callerAmong(std::span<const Line> frames) const {
  const auto own = std::ranges::find_if(frames, [&](Line line) { return isOwn(line); });
  return own != frames.end() ? Caller(*own) : std::nullopt;
}

const SourceFunction& Program::function(uint32_t id) const {
  const auto found = functions_.find(id);
  if (found == functions_.end()) {
    throw InvalidInput(fmt::format("function: there is no function {}", id));
  }
  return found->second;
}

std::optional<Spot> Program::spotAt(uint64_t address) const {
  const auto after = bytecode_.upper_bound(address + 1);
  if (after == bytecode_.begin()) {
    return std::nullopt;
  }
  const auto& [start, code] = *std::prev(after);
  const uint64_t distance = std::max(address, start) - start;
  const Instruction* instruction =
      distance < code.size ? covering(function(code.function), &Instruction::distance, distance)
                           : nullptr;
  return instruction != nullptr ? std::optional(Spot{code.function, instruction->offset})
                                : std::nullopt;
}

Line Program::lineOf(Spot spot) const {
  const SourceFunction& owner = function(spot.function);
  if (files_[owner.start.file].isBytecode) {
    return {owner.start.file, spot.offset};
  }
  const Instruction* instruction = covering(owner, &Instruction::offset, spot.offset);
  return instruction != nullptr ? Line{owner.start.file, instruction->line} : owner.start;
}

const Operation* Program::operationAt(Spot spot) const {
  const SourceFunction& owner = function(spot.function);
  const Instruction* instruction = covering(owner, &Instruction::offset, spot.offset);
  const auto found =
      instruction != nullptr ? owner.operations.find(instruction->offset) : owner.operations.end();
  return found != owner.operations.end() ? &found->second : nullptr;
}

std::string Program::nameOfSlot(Spot spot, uint32_t slot) const {
  const SourceFunction& owner = function(spot.function);
  for (const SourceFunction::Local& local : owner.locals) {
    if (local.slot == slot && local.from <= spot.offset && spot.offset < local.to) {
      return "'" + local.name + "'";
    }
  }
  return fmt::format("slot {}", slot);
}

std::string Program::label(Line line) const {
  const File& file = files_[line.file];
  return fmt::format("{}{}{}", file.name, file.isBytecode ? " at offset " : ":", line.number);
}

std::string Program::text(Line line) const {
  const std::vector<std::string>& lines = files_[line.file].lines;
  if (line.number == 0 || line.number > lines.size()) {
    return {};
  }
  const std::string& whole = lines[line.number - 1];
  return whole.substr(std::min(whole.find_first_not_of(' '), whole.size()));
}

std::string Program::title(uint32_t id) const {
  const SourceFunction& named = function(id);
  if (files_[named.start.file].isBytecode) {
    return named.name;
  }
  return named.name.empty() ? "the function at " + label(named.start)
                            : fmt::format("{} ({})", named.name, label(named.start));
}

}  // namespace tierup::server::explain
