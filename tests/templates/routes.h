// Runs one batch on every route, and holds those with templates to the one with none.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/codec/harness.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {

// A CUDA context with J2K_ROUTE set to that word, which may be empty.
Context MakeRouteContext(const std::string& route, ContextOptions options = {});
// The same with default options, shared by the whole suite.
const Context& RouteContext(const std::string& route);

// What the batch cost on the route `device`, and what came of its requests.
struct RouteSummary {
  BatchReport report;
  size_t failed = 0;
  size_t warned = 0;
};

// Each requires the same statuses, warnings, counts and bytes on all routes. Surfaces must be the library's.
RouteSummary CompareRoutes(std::span<const DecodeRequest> requests, std::span<const std::string> names = {});
RouteSummary CompareRoutes(std::span<const EncodeRequest> requests);
RouteSummary CompareRoutes(std::span<const TranscodeRequest> requests);

// Requires that two decodes by these contexts have had the same result.
void CheckAlike(const Context& context, const DecodedImage& image, const Context& other_context,
                const DecodedImage& other);

// Streams that can mostly have templates.
Spec TemplateSpec(uint64_t seed);
std::vector<DecodeRequest> RequestsForBytes(std::span<const Bytes> files);

}  // namespace j2k::test
