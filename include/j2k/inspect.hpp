// Questions that a program asks seldom: what this build can do on this machine, and how a codestream is laid out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "j2k/encode.hpp"
#include "j2k/image.hpp"
#include "j2k/status.hpp"

namespace j2k {

// The three texts are for people, and their wording may change.
struct BackendInfo {
  bool built_in = false;
  bool usable = false;
  std::string build;   // What its code is for, such as "CUDA 13.0 for sm_80, sm_90". Empty unless it is built in.
  std::string device;  // What a context with default options would run on. Empty unless it is usable.
  std::string reason;  // Why it is not usable, or empty.
};

// Tries to make a context of kCuda or kCpu, which on a GPU takes a few tenths of a second.
J2K_API Result<BackendInfo> InspectBackend(Backend backend) noexcept;

// What ImageInfo leaves out of a codestream's main header. The precincts and the block style are the first component's.
struct CodestreamInfo {
  uint16_t capabilities = 0;  // The Rsiz field of SIZ.
  // What that field claims, such as "none", "profile-1", "dci-4k" or "imf-4k-lossless". The claim is not checked.
  std::string profile;
  // From the highest resolution down. It is empty if each resolution is one precinct of the largest size.
  std::vector<Size> precincts;
  BlockStyle block_style;
  bool tlm = false;
  bool plt = false;  // In the first tile-part.
  bool sop = false;  // Packets may begin with SOP markers.
  bool eph = false;
};

// Reads the main header again, and the header of the first tile-part. Of a mosaic, it reads the cell that describes
// the picture, and fails if all cells are missing.
J2K_API Result<CodestreamInfo> InspectCodestream(const Image& image) noexcept;

}  // namespace j2k
