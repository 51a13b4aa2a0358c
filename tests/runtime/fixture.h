// Lossless files and their pixels, for tests of everything but the codec.
#pragma once

#include <span>
#include <vector>

#include "j2k/j2k.hpp"
#include "tests/forge/forge.h"
#include "tests/support/catch.h"

namespace j2k::test {

// An RGB picture of 8 bits.
forge::Stream MakeRgb(Coder coder, uint32_t width, uint32_t height, uint64_t seed = 1);

// Small files of several sizes, classic and HT in turn. No two have the same pixels.
std::vector<forge::Stream> MakeMixed(size_t count, uint64_t seed = 1);

std::vector<DecodeRequest> RequestsFor(std::span<const forge::Stream> files, Memory output = Memory::kAuto);

// Fetches the samples of a successful decode to kU8, wherever they are. Safe on any thread.
Result<forge::Picture> Fetch(const Context& context, const DecodedImage& image);

// The first failure among the results; kInternal if one has the wrong pixels. Safe on any thread.
Status Compare(const Context& context, std::span<const DecodedImage> results, std::span<const forge::Stream> files);

// Decodes the files as one batch, and compares them. Safe on any thread.
Status DecodeAndCompare(const Context& context, std::span<const forge::Stream> files, Memory output = Memory::kAuto,
                        const BatchOptions& options = {});

// These fail the test with the status's message.
void RequireOk(const Status& status);

template <class T>
T Require(Result<T> result) {
  RequireOk(result.status());
  return *std::move(result);
}

// Decodes one batch, requires the right pixels, and tells what it cost.
BatchReport RequireDecodes(const Context& context, std::span<const forge::Stream> files,
                           const BatchOptions& options = {});

}  // namespace j2k::test

// Runs the rest of the test case once for each executor, as `backend`.
#define J2K_FOR_EACH_BACKEND()                                                      \
  const ::j2k::Backend backend = GENERATE(from_range(::j2k::test::TestBackends())); \
  INFO((backend == ::j2k::Backend::kCpu ? "on the CPU" : "with CUDA"))
