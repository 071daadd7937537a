// All that a VM says on the relay's socket: one empty frame, with the memfd of its rings.
#pragma once

#include <optional>

#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::ipc {

struct Greeting {
  FrameKind kind{};
  Fd memory;
};

/// False, with errno set, on failure.
bool sendGreeting(const Fd& socket, const Greeting& greeting);

/// Nothing until the first frame's header has come. It stays in the socket.
std::optional<Greeting> peekGreeting(const Fd& socket);

}  // namespace tierup::ipc
