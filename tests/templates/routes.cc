#include "tests/templates/routes.h"

#include <algorithm>
#include <map>

#include "tests/support/environment.h"

namespace j2k::test {
namespace {

Bytes BytesOf(const Context& context, const Buffer& buffer) {
  Bytes bytes(buffer.size());
  if (!bytes.empty()) RequireOk(context.Copy(bytes.data(), buffer.data(), bytes.size()));
  return bytes;
}

// A request that fails may have been stopped before any of its warnings.
template <class Image>
bool HaveSameWords(const Image& image, const Image& other) {
  CHECK(image.status.code() == other.status.code());
  CHECK(image.status.message() == other.status.message());
  if (!image.status.ok() || !other.status.ok()) return false;
  CHECK(std::ranges::is_permutation(image.warnings, other.warnings));
  return true;
}

using test::CheckAlike;

void CheckAlike(const Context& context, const EncodedImage& image, const Context& other_context,
                const EncodedImage& other) {
  if (HaveSameWords(image, other)) CHECK((BytesOf(context, image.bytes) == BytesOf(other_context, other.bytes)));
}

void CheckAlike(const Context& context, const TranscodedImage& image, const Context& other_context,
                const TranscodedImage& other) {
  if (!HaveSameWords(image, other)) return;
  CHECK((BytesOf(context, image.bytes) == BytesOf(other_context, other.bytes)));
  CHECK(image.merged_layers == other.merged_layers);
}

template <class Request>
RouteSummary CompareAll(std::span<const Request> requests, std::span<const std::string> names) {
  const Context& planned = RouteContext("planned");
  auto expected = Require(planned.Submit(requests));
  CHECK(expected.Report().tiles_from_templates == 0);
  CHECK(expected.Report().tiles_on_device == 0);
  RouteSummary summary;
  for (const auto& result : expected.Wait()) {
    summary.failed += result.status.ok() ? 0 : 1;
    summary.warned += result.status.ok() && !result.warnings.empty() ? 1 : 0;
  }
  for (const char* route : {"host", "device"}) {
    const Context& context = RouteContext(route);
    auto ticket = Require(context.Submit(requests));
    for (size_t i = 0; i < requests.size(); ++i) {
      INFO("route " << route << ", request " << i << " " << (names.empty() ? "" : names[i]));
      CheckAlike(context, ticket.Wait()[i], planned, expected.Wait()[i]);
    }
    summary.report = ticket.Report();
    if (summary.failed == 0) CHECK(summary.report.blocks == expected.Report().blocks);
  }
  return summary;
}

}  // namespace

Context MakeRouteContext(const std::string& route, ContextOptions options) {
  const ScopedVariable variable("J2K_ROUTE", route);
  options.backend = Backend::kCuda;
  return Require(Context::Create(options));
}

const Context& RouteContext(const std::string& route) {
  static auto& contexts = *new std::map<std::string, Context>;  // The driver may be gone before static objects are.
  if (!contexts.contains(route)) contexts.emplace(route, MakeRouteContext(route));
  return contexts.at(route);
}

void CheckAlike(const Context& context, const DecodedImage& image, const Context& other_context,
                const DecodedImage& other) {
  if (!HaveSameWords(image, other)) return;
  CHECK((BytesOf(context, image.surface.buffer) == BytesOf(other_context, other.surface.buffer)));
  CHECK(image.picture.channels.size() == other.picture.channels.size());
  CHECK(image.picture.color_space == other.picture.color_space);
  CHECK(image.blocks == other.blocks);
  CHECK(image.work == other.work);
}

RouteSummary CompareRoutes(std::span<const DecodeRequest> requests, std::span<const std::string> names) {
  return CompareAll(requests, names);
}
RouteSummary CompareRoutes(std::span<const EncodeRequest> requests) { return CompareAll(requests, {}); }
RouteSummary CompareRoutes(std::span<const TranscodeRequest> requests) { return CompareAll(requests, {}); }

Spec TemplateSpec(uint64_t seed) {
  Spec spec = forge::RandomSpec(seed, {.coders = {0, style::kHt}, .overrides = false, .packed_headers = false});
  spec.coding.style &= ~(style::kBypass | style::kTerminateAll);
  if ((spec.coding.style & style::kHt) != 0) {
    spec.coding.layers = 1;
    for (forge::ProgressionVolume& volume : spec.overrides.poc) volume.layer_end = 1;
  }
  return spec;
}

std::vector<DecodeRequest> RequestsForBytes(std::span<const Bytes> files) {
  std::vector<DecodeRequest> requests;
  for (const Bytes& file : files) requests.push_back({.bytes = file, .output = {.layout = Layout::kPlanar}});
  return requests;
}

}  // namespace j2k::test
