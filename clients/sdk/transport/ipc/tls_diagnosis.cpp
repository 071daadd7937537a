#include "clients/sdk/transport/ipc/tls_diagnosis.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "clients/sdk/transport/ipc/tcp_stream.h"
#include "clients/sdk/transport/ipc/tls.h"

namespace tierup::ipc {
namespace {

constexpr Patience kPatience{std::chrono::seconds(3)};
constexpr std::string_view kHttp2 = "\x02h2";

std::optional<TcpStream> reach(const std::string& host, const std::string& port) try {
  for (const std::string& address : resolveHost(host)) {
    try {
      return TcpStream(address, port, kPatience);
    } catch (const Timeout&) {
      break;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  return std::nullopt;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

/// TLS 1.3 ends the client's handshake before the server has judged its certificate. A gRPC server
/// that accepts it speaks first.
bool isAccepted(TcpStream& stream) try {
  while (stream.read().empty()) {
    stream.await(POLLIN);
  }
  return true;
} catch (const Timeout&) {
  throw;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

bool wasTurnedAway(const std::string& failure) {
  const auto mentions = [&](const char* text) { return failure.find(text) != std::string::npos; };
  constexpr std::array kAbsences{"Connection refused", "timed out", "Timeout", "unreachable",
                                 "No route"};
  return mentions("last error") && std::ranges::none_of(kAbsences, mentions);
}

std::optional<std::string> diagnoseTls(const std::string& address, const TlsFiles& files) {
  const size_t colon = address.rfind(':');
  const size_t bracket = address.starts_with('[') ? 1 : 0;
  const std::string host = address.substr(bracket, colon - (2 * bracket));
  std::optional<TcpStream> stream = reach(host, address.substr(colon + 1));
  if (!stream) {
    return std::nullopt;
  }
  const std::string daemon = "the daemon at " + address;
  try {
    const TlsIdentity identity = loadIdentity(files);
    stream->startTls(TlsContext(files), host, kHttp2);
    if (isAccepted(*stream)) {
      return std::nullopt;
    }
    return daemon + " refuses the certificate " + files.certificate + ", which " + identity.issuer +
           " signed: its --tls-ca may lack that authority";
  } catch (const UnusableCertificate& fault) {
    return fault.what();
  } catch (const UntrustedPeer& fault) {
    return "the certificate of " + daemon + " is not trusted: " + fault.what();
  } catch (const Timeout&) {
    return std::nullopt;
  } catch (const HangUp&) {
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    return "TLS with " + daemon + " fails: " + fault.what();
  }
}

}  // namespace tierup::ipc
