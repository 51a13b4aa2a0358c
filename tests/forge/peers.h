// OpenJPEG and OpenJPH as oracles. Each function skips the test if its program is missing, and fails it if that fails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/forge/forge.h"

namespace j2k::forge {

// The components of a bare codestream.
Picture DecodeWithOpenJpeg(const Bytes& codestream, size_t components, const View& view = {});
// The channels of a JP2 file, after its palette and channel definitions.
Picture DecodeFileWithOpenJpeg(const Bytes& file, size_t channels);
// For one or three unsigned components of one size and depth.
Picture DecodeWithOpenJph(const Bytes& codestream, size_t components, uint32_t reduce = 0);

// `program` is opj_compress or ojph_compress. The picture is as for ToPnm().
Bytes EncodeWithPeer(const std::string& program, const Picture& picture, uint32_t depth,
                     const std::vector<std::string>& options);

// Seeded streams, of all the kinds that the peer can decode.
Spec SpecForOpenJpeg(uint64_t seed, bool ht);
Spec SpecForOpenJph(uint64_t seed);

}  // namespace j2k::forge
