#include "conformance/digest.h"

#include <openssl/evp.h>

#include <bit>
#include <memory>

#include "absl/strings/escaping.h"
#include "tools/imageio/error.h"

namespace j2k::conformance {

static_assert(std::endian::native == std::endian::little);

namespace {

std::string DigestOf(const auto& runs) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool ok = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  for (const auto& run : runs) ok = ok && EVP_DigestUpdate(context.get(), run.data(), std::span(run).size_bytes()) == 1;
  std::string digest(32, '\0');
  ok = ok && EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1;
  if (!ok) throw imageio::Error("OpenSSL could not compute a SHA-256");
  return absl::BytesToHexString(digest);
}

}  // namespace

std::string Sha256(std::span<const std::vector<int32_t>> planes) { return DigestOf(planes); }

std::string Sha256(std::span<const uint8_t> bytes) { return DigestOf(std::span(&bytes, 1)); }

}  // namespace j2k::conformance
