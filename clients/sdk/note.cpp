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
      replace(key, keys[read() % keys.size()]);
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
    for (uint32_t n = 0; n < function.instructions; ++n) {
      tierup_profile& profile = function.profile[n];
      const bool wasSeen = profile.count != 0 || profile.flags != 0;
      bool isSeen = wasSeen;
      transfer(function.sites[n].is_entry);
      transfer(isSeen);
      if (isSeen) {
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

std::optional<std::string> writeNote(const std::vector<Function*>& functions) {
  const tierup_warm_start& vm = *functions[0]->vm.callbacks.warm_start;
  // The functions' own keys come first.
  tierup_note profiles;
  for (const Function* function : functions) {
    profiles.keys.push_back(vm.key_of(function->user));
    profiles.write(function->fingerprint());
  }
  for (Function* function : functions) {
    profiles.transfer(*function);
  }
  tierup_note note;
  note.write(functions.size());
  note.write(profiles.keys.size());
  if (!vm.describe(functions[0]->user, profiles.keys.data(), profiles.keys.size(), &note)) {
    return std::nullopt;
  }
  return note.output + profiles.output;
}

bool restoreNote(Function& root, std::string_view bytes) {
  const tierup_warm_start& vm = *root.vm.callbacks.warm_start;
  tierup_note note{.isReading = true, .input = bytes};
  const uint64_t count = note.read();
  note.keys.resize(std::min<uint64_t>(note.read(), bytes.size()));
  for (uint32_t& key : note.keys) {
    const uint64_t size = note.read();
    const std::string_view recipe = note.input.substr(0, size);
    if (!vm.resolve(root.user, recipe.data(), recipe.size(), &key)) {
      return false;
    }
    note.input.remove_prefix(recipe.size());
  }
  std::vector<Function*> functions;
  for (const uint32_t key : std::span(note.keys).first(std::min(count, note.keys.size()))) {
    functions.push_back(static_cast<Function*>(vm.function_of(root.user, key)));
    if (functions.back() == nullptr || functions.back()->fingerprint() != note.read()) {
      return false;
    }
  }
  if (functions.empty() || functions[0] != &root) {
    return false;
  }
  for (Function* function : functions) {
    note.hasChanged = false;
    note.transfer(*function);
    if (note.hasChanged) {
      ++function->version;
      // Counts may have gone down, so it is sent whole.
      function->sent = {};
      function->isDirty = true;
    }
  }
  return true;
}

}  // namespace tierup::sdk
