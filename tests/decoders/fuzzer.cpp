// libFuzzer's entry points. FUZZ_TARGET names the target. If FUZZ_REPLIES names a folder, the
// replies of the target "session" are saved there, as seeds for "reply".
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/process.h"
#include "proto/tierup.pb.h"
#include "tests/decoders/targets.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maxSize);

namespace {

using namespace tierup;

/// Changes one number of a translation, which a change of bytes rarely does without harm.
void mutate(wire::Function& function, std::minstd_rand& random) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  wire::Translation& translation =
      *function.mutable_translations(pick(function.translations_size()));
  if (pick(8) == 0 || translation.body().empty()) {
    translation.set_count(uint64_t{random()} << pick(40) >> pick(40));
    return;
  }
  int64_t& word = translation.mutable_body()->at(pick(translation.body_size()));
  const std::array<int64_t, 6> choices{word ^ 1,
                                       word ^ 2,
                                       pick(8),
                                       pick(100),
                                       INT64_MIN + pick(2),
                                       translation.body(pick(translation.body_size()))};
  word = choices.at(pick(choices.size()));
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  const auto messages = test::splitFrames({reinterpret_cast<char*>(data), size});
  std::string mutated;
  bool hasChanged = false;
  if (ipc::environmentValue("FUZZ_TARGET") == "session" && random() % 4 != 0) {
    for (const std::string_view bytes : messages) {
      wire::ClientMessage message;
      if (message.ParseFromString(std::string(bytes)) &&
          message.function().translations_size() > 0 && random() % 2 == 0) {
        mutate(*message.mutable_function(), random);
        hasChanged = true;
      }
      ipc::appendFrame(mutated, ipc::FrameKind::Message, message.SerializeAsString());
    }
  }
  return hasChanged && mutated.size() <= maxSize
             ? mutated.copy(reinterpret_cast<char*>(data), maxSize)
             : LLVMFuzzerMutate(data, size, maxSize);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string target = ipc::environmentValue("FUZZ_TARGET");
  static const std::string folder = ipc::environmentValue("FUZZ_REPLIES");
  static const auto* const silence = new google::protobuf::LogSilencer;
  static_cast<void>(silence);
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (folder.empty()) {
    test::feed(target, bytes);
  } else {
    test::feedSession(bytes, [](const std::string& reply) {
      std::ofstream(folder + "/" + std::to_string(std::hash<std::string>()(reply))) << reply;
    });
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
