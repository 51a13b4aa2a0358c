// The real files under J2K_TEST_DATA, and OpenJPEG as their oracle.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "conformance/table.h"
#include "tests/tools/pictures.h"

namespace j2k::test {

std::vector<conformance::TableRow> ReadManifest(const std::filesystem::path& folder);

// Skips the test if the manifest's row is a picture that would take minutes here, unless J2K_TEST_LARGE=1. A real GPU
// skips nothing, and nor does the CPU without sanitizers.
void SkipIfTooSlow(Backend backend, const conformance::TableRow& row);

// The components of the file's codestream, by opj_decompress. Skips the test if that is not installed.
Planes DecodeWithOpenJpeg(const std::filesystem::path& file, const Words& flags = {});

}  // namespace j2k::test
