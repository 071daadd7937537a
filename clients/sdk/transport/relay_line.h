// A VM's end of the rings to the relay for the daemon that TIERUP_SERVER names. It holds no
// descriptor. The relay stays for as long as the memory is mapped.
#pragma once

#include <sys/types.h>

#include <string>

#include "clients/sdk/transport/ipc/rings.h"

namespace tierup::sdk {

class RelayLine final : public ipc::RingStream {
 public:
  RelayLine() = default;
  /// What was flushed still reaches the relay.
  ~RelayLine() override;
  RelayLine(const RelayLine&) = delete;
  RelayLine& operator=(const RelayLine&) = delete;

  /// Finds or starts the relay, and does not wait for it. Unless it is then attached, it should be
  /// tried again. Throws ipc::Misconfiguration or std::runtime_error.
  void connect(ipc::FrameKind purpose);

  /// Whether it was connected before a `fork` that made this process. The memory is then not here,
  /// and only the destructor may be called.
  [[nodiscard]] bool isInherited() const;

  /// A relay that ends before it has taken the rings leaves no trace in them. Until it has, this
  /// now and then checks its socket, and notes that it is gone. So it does of a frozen one.
  void probe();
  [[nodiscard]] bool wasAnswered() const { return peer().life != 0; }
  [[nodiscard]] bool isFrozen() const { return isFrozen_; }

 private:
  void greet(const ipc::Fd& socket, ipc::FrameKind purpose);
  [[nodiscard]] bool relayListens() const;

  pid_t owner_ = 0;
  unsigned ownersGeneration_ = 0;
  std::string socketPath_;
  std::string socketStamp_;
  ipc::Clock::time_point greeted_;
  ipc::Clock::time_point nextProbe_;
  ipc::Clock::time_point nextPulse_;
  bool wasSilent_ = false;
  bool isFrozen_ = false;
};

}  // namespace tierup::sdk
