// Finding the files in a folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include "tools/cli/inputs.h"

namespace j2k::cli {

// A file's device and inode, which all of its names share.
using FileIdentity = std::pair<uint64_t, uint64_t>;

// Follows links, and gives nothing if no file is there.
std::optional<FileIdentity> IdentityOf(const std::filesystem::path& path);

// Adds the `wanted` files at any depth, in order of name, and counts the others as ignored. Links to folders are
// followed, but no folder is searched twice, and a warning tells of each link that is left for that reason. A folder
// that cannot be listed is added as an input that fails.
void SearchFolder(const std::filesystem::path& folder, FileTest wanted, Inputs& inputs);

}  // namespace j2k::cli
