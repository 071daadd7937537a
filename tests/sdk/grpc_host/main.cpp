// A host that speaks gRPC itself. It sends the messages of a recording, saves the first reply, and
// prints how the session ended.
#include <tierup/grpc_client.h>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) try {
  tierup::GrpcClient client;
  tierup::GrpcSession session(client.channel());
  std::ifstream recording(argv[argc - 1], std::ios::binary);
  std::string message;
  std::getline(recording, message);
  for (uint32_t size = 0; recording.read(reinterpret_cast<char*>(&size), sizeof size);) {
    const bool isMessage = recording.get() == 1;
    message.resize(size);
    recording.read(message.data(), size);
    if (isMessage) {
      session.send(message);
    }
  }
  std::ofstream("reply", std::ios::binary) << session.receive().value_or("");
  const grpc::Status status = session.finish();
  std::cout << (status.ok() ? "ok" : status.error_message()) << '\n';
} catch (const std::runtime_error& error) {
  std::cout << error.what() << '\n';
}
