#include "clients/sdk/transport/ipc/greeting.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace tierup::ipc {
namespace {

/// A frame's header, and room for exactly one descriptor. The kernel drops any more.
struct Envelope {
  std::array<char, kFrameHeaderSize> header{};
  iovec data{header.data(), header.size()};
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

bool sendGreeting(const Fd& socket, const Greeting& greeting) {
  Envelope envelope;
  envelope.header.back() = static_cast<char>(greeting.kind);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
  rights->cmsg_len = envelope.control.size();
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int memory = greeting.memory.get();
  std::memcpy(CMSG_DATA(rights), &memory, sizeof(memory));
  return sendmsg(socket.get(), &envelope.message, MSG_DONTWAIT | MSG_NOSIGNAL) == kFrameHeaderSize;
}

std::optional<Greeting> peekGreeting(const Fd& socket) {
  Envelope envelope;
  const ssize_t count =
      recvmsg(socket.get(), &envelope.message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  int memory = -1;
  if (const cmsghdr* rights = count > 0 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&memory, CMSG_DATA(rights), sizeof(memory));
  }
  Greeting greeting{static_cast<FrameKind>(envelope.header.back()), Fd(memory)};
  return count == kFrameHeaderSize ? std::optional(std::move(greeting)) : std::nullopt;
}

}  // namespace tierup::ipc
