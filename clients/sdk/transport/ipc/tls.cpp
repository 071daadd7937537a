#include "clients/sdk/transport/ipc/tls.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "clients/sdk/transport/ipc/grpc.h"

namespace tierup::ipc {
namespace {

std::string readText(const std::string& path) {
  const std::ifstream file(path);
  if (!file) {
    throwCannot<UnusableCertificate>("read " + path);
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

using Certificate = std::shared_ptr<X509>;

std::shared_ptr<BIO> inputOf(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

/// Without a callback, OpenSSL would ask the terminal.
int noPassword(char* /*buffer*/, int /*size*/, int /*isWriting*/, void* /*data*/) { return 0; }

std::vector<Certificate> parseCertificates(const std::string& text, const std::string& path) {
  std::vector<Certificate> all;
  const std::shared_ptr<BIO> input = inputOf(text);
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, noPassword, nullptr)) {
    all.emplace_back(next, X509_free);
  }
  ERR_clear_error();
  if (all.empty()) {
    throw UnusableCertificate(path + " holds no PEM certificate");
  }
  return all;
}

void requireKeyOf(const Certificate& certificate, const std::string& text, const TlsFiles& files) {
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(inputOf(text).get(), nullptr, noPassword, nullptr), EVP_PKEY_free);
  const bool fits = key && X509_check_private_key(certificate.get(), key.get()) == 1;
  // gRPC would take them for its own, on this thread.
  ERR_clear_error();
  if (!fits) {
    throw UnusableCertificate(files.key + (key ? " is not the key of " + files.certificate
                                               : " holds no unencrypted PEM private key"));
  }
}

std::time_t timeOf(const ASN1_TIME* moment) {
  std::tm time{};
  ASN1_TIME_to_tm(moment, &time);
  return timegm(&time);
}

std::time_t startOf(const Certificate& each) { return timeOf(X509_get0_notBefore(each.get())); }
std::time_t expiryOf(const Certificate& each) { return timeOf(X509_get0_notAfter(each.get())); }

/// The first certificate, and those that lead from it to an authority. A file may have others.
std::vector<Certificate> pathOf(const std::vector<Certificate>& chain,
                                const std::vector<Certificate>& authorities) {
  std::vector<Certificate> path{chain.front()};
  const auto hasIssued = [&](const Certificate& each) {
    return X509_check_issued(each.get(), path.back().get()) == X509_V_OK;
  };
  const auto merit = [now = std::time(nullptr)](const Certificate& each) {
    return std::pair(startOf(each) <= now && now <= expiryOf(each), expiryOf(each));
  };
  for (size_t n = 1; n < chain.size() && std::ranges::none_of(authorities, hasIssued); ++n) {
    std::vector<Certificate> issuers;
    std::ranges::copy_if(chain, std::back_inserter(issuers), hasIssued);
    if (!issuers.empty()) {
      path.push_back(std::ranges::max(issuers, {}, merit));
    }
  }
  return path;
}

void requireStarted(const Certificate& certificate, const std::string& file) {
  if (const std::time_t start = startOf(certificate); std::time(nullptr) < start) {
    std::tm time{};
    std::ostringstream text;
    text << "the certificate " << file << " is not valid until "
         << std::put_time(gmtime_r(&start, &time), "%F %T UTC");
    throw UnusableCertificate(text.str());
  }
}

std::string issuerOf(const Certificate& certificate) {
  const std::shared_ptr<BIO> output(BIO_new(BIO_s_mem()), BIO_free);
  X509_NAME_print_ex(output.get(), X509_get_issuer_name(certificate.get()), 0, XN_FLAG_RFC2253);
  char* text = nullptr;
  const long size = BIO_get_mem_data(output.get(), &text);
  return {text, text + size};
}

}  // namespace

bool TlsIdentity::isStillIn(const TlsFiles& files) const {
  return certificate == readText(files.certificate) && key == readText(files.key) &&
         authority == readText(files.authority);
}

TlsIdentity loadIdentity(const TlsFiles& files) {
  TlsIdentity identity{readText(files.certificate), readText(files.key), readText(files.authority)};
  const std::vector<Certificate> authorities =
      parseCertificates(identity.authority, files.authority);
  const std::vector<Certificate> chain = parseCertificates(identity.certificate, files.certificate);
  requireKeyOf(chain.front(), identity.key, files);
  identity.issuer = issuerOf(chain.front());
  const std::vector<Certificate> path = pathOf(chain, authorities);
  const std::time_t own = expiryOf(std::ranges::min(path, {}, expiryOf));
  identity.expiry = std::min(own, expiryOf(std::ranges::max(authorities, {}, expiryOf)));
  if (identity.hasExpired()) {
    throw UnusableCertificate("the certificate " +
                              (identity.expiry == own ? files.certificate : files.authority) +
                              " has expired");
  }
  requireStarted(std::ranges::max(path, {}, startOf), files.certificate);
  requireStarted(std::ranges::min(authorities, {}, startOf), files.authority);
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
