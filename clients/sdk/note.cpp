#include "clients/sdk/note.h"

#include <algorithm>
#include <iterator>
#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <span>

#include "clients/sdk/vm.h"

/// Writes numbers or reads them, so that one piece of code serves for both.
struct tierup_note {
  void* function = nullptr;
  bool isReading = false;
  std::string output;
  std::string_view input;
  std::vector<uint32_t> keys;
  /// Reading has changed a number.
  bool hasChanged = false;

  void write(uint64_t number) { protozero::add_varint_to_buffer(&output, number); }

  /// 0 past the end.
  uint64_t read() {
    const char* next = input.data();
    uint64_t number = 0;
    try {
      number = protozero::decode_varint(&next, input.data() + input.size());
    } catch (const protozero::exception&) {
      next = input.data() + input.size();
    }
    input.remove_prefix(next - input.data());
    return number;
  }

  template <typename Number>
  void replace(Number& number, uint64_t value) {
    hasChanged = hasChanged || number != static_cast<Number>(value);
    number = static_cast<Number>(value);
  }

  template <typename Number>
  void transfer(Number& number) {
    isReading ? replace(number, read()) : write(number);
  }

  void transferKey(uint32_t& key) {
    if (isReading) {
      replace(key, keys.empty() ? key : keys[read() % keys.size()]);
      return;
    }
    const auto position = std::ranges::find(keys, key) - keys.begin();
    if (position == std::ssize(keys)) {
      keys.push_back(key);
    }
    write(position);
  }

  void transfer(tierup_distribution& distribution, bool hasRecipes) {
    bool isOver = false;
    for (size_t n = 0; n < TIERUP_DISTRIBUTION_SIZE; ++n) {
      isOver ? replace(distribution.counts[n], 0) : transfer(distribution.counts[n]);
      isOver = distribution.counts[n] == 0;
      if (!isOver) {
        hasRecipes ? transferKey(distribution.keys[n]) : transfer(distribution.keys[n]);
      }
    }
    transfer(distribution.other);
  }

  void transfer(tierup::sdk::Function& function) {
    constexpr unsigned kSeen = 1;
    constexpr unsigned kEntry = 2;
    for (uint32_t n = 0; n < function.instructions; ++n) {
      tierup_profile& profile = function.profile[n];
      const bool wasSeen = profile.count != 0 || profile.flags != 0;
      bool& isEntry = function.sites[n].is_entry;
      unsigned marks = (wasSeen ? kSeen : 0) | (isEntry ? kEntry : 0);
      transfer(marks);
      // A site of this process may be asking, or have code.
      isEntry = isEntry || (marks & kEntry) != 0;
      if ((marks & kSeen) != 0) {
        for (uint32_t* number :
             {&profile.count, &profile.taken, &profile.flags, &profile.results, &profile.note}) {
          transfer(*number);
        }
        transfer(profile.types, false);
        transfer(profile.targets, true);
      } else if (wasSeen) {
        profile = {};
      }
    }
    function.vm.callbacks.warm_start->transfer(function.user, this);
  }
};

void* tierup_note_function(const tierup_note* note) { return note->function; }

void tierup_note_number(tierup_note* note, uint32_t* number) { note->transfer(*number); }

void tierup_note_key(tierup_note* note, uint32_t* key) { note->transferKey(*key); }

void tierup_note_targets(tierup_note* note, tierup_distribution* targets) {
  note->transfer(*targets, true);
}

void tierup_note_recipe(tierup_note* note, const char* bytes, size_t size) {
  note->write(size);
  note->output.append(bytes, size);
}

namespace tierup::sdk {

// The callees' keys come first.
std::optional<std::string> writeNote(Function& function, const Function& root) {
  const tierup_warm_start& vm = *root.vm.callbacks.warm_start;
  tierup_note profile{.function = function.user};
  for (const uint32_t id : function.callees) {
    if (const Function* callee = root.vm.findFunction(id)) {
      profile.keys.push_back(vm.key_of(callee->user));
    }
  }
  tierup_note note{.function = function.user};
  note.write(profile.keys.size());
  profile.transfer(function);
  note.write(profile.keys.size());
  if (!vm.describe(root.user, profile.keys.data(), profile.keys.size(), &note)) {
    return std::nullopt;
  }
  return note.output + profile.output;
}

bool restoreNote(Function& function, const Function& root, std::string_view bytes) {
  const tierup_warm_start& vm = *root.vm.callbacks.warm_start;
  tierup_note note{.function = function.user, .isReading = true, .input = bytes};
  const uint64_t calleeCount = note.read();
  note.keys.resize(std::min<uint64_t>(note.read(), bytes.size()));
  for (uint32_t& key : note.keys) {
    const uint64_t size = note.read();
    const std::string_view recipe = note.input.substr(0, size);
    if (!vm.resolve(root.user, recipe.data(), recipe.size(), &key)) {
      return false;
    }
    note.input.remove_prefix(recipe.size());
  }
  std::vector<uint32_t> callees;
  for (const uint32_t key : std::span(note.keys).first(std::min(calleeCount, note.keys.size()))) {
    const tierup_function* callee = vm.function_of(root.user, key);
    if (callee == nullptr) {
      return false;
    }
    callees.push_back(callee->id);
  }
  function.note.callees = std::move(callees);
  note.transfer(function);
  if (note.hasChanged) {
    ++function.version;
    // Counts may have gone down, so it is sent whole.
    function.sent = {};
  }
  function.records = 0;
  for (const tierup_profile& profile : std::span(function.profile, function.instructions)) {
    function.records += profile.count;
  }
  function.note.state = {function.records, function.version};
  return true;
}

}  // namespace tierup::sdk
