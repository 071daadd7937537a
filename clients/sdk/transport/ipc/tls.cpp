#include "clients/sdk/transport/ipc/tls.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <fstream>
#include <sstream>

#include "clients/sdk/transport/ipc/grpc.h"

namespace tierup::ipc {
namespace {

std::string readText(const std::string& path) {
  const std::ifstream file(path);
  if (!file) {
    throwCannot<Misconfiguration>("read " + path);
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

template <typename Object>
using Reader = Object* (*)(BIO*, Object**, pem_password_cb*, void*);

template <typename Object>
std::shared_ptr<Object> parse(const std::string& text, Reader<Object> read, void (*free)(Object*),
                              const std::string& complaint) {
  const std::shared_ptr<BIO> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())),
                                   BIO_free);
  // Without a callback, OpenSSL would ask the terminal for a password.
  Object* object = read(input.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr);
  if (object == nullptr) {
    throw Misconfiguration(complaint);
  }
  return {object, free};
}

std::shared_ptr<X509> parseCertificate(const std::string& text, const std::string& path) {
  return parse<X509>(text, PEM_read_bio_X509, X509_free, path + " holds no PEM certificate");
}

}  // namespace

TlsIdentity loadIdentity(const TlsFiles& files) {
  TlsIdentity identity{readText(files.certificate), readText(files.key), readText(files.authority)};
  parseCertificate(identity.authority, files.authority);
  const auto certificate = parseCertificate(identity.certificate, files.certificate);
  const auto key = parse<EVP_PKEY>(identity.key, PEM_read_bio_PrivateKey, EVP_PKEY_free,
                                   files.key + " holds no unencrypted PEM private key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    throw Misconfiguration(files.key + " is not the key of " + files.certificate);
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    throw Misconfiguration("the certificate " + files.certificate + " has expired");
  }
  return identity;
}

std::shared_ptr<grpc::Channel> remoteChannel(const std::string& address, const TlsFiles& files) {
  constexpr int kLongestBackOffMs = 5000;
  const TlsIdentity identity = loadIdentity(files);
  grpc::ChannelArguments arguments = channelArguments();
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestBackOffMs);
  // A replica that freezes, or whose machine vanishes, must lose its sessions to another.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(
      "dns:///" + address,
      grpc::SslCredentials({identity.authority, identity.key, identity.certificate}), arguments);
}

}  // namespace tierup::ipc
