// Handing on who may use a file to the file that replaces it.
#pragma once

#include <filesystem>

namespace j2k::imageio {

// Gives the open file the mode, the access control list and the extended attributes of the one at `old`, and its group
// and owner as far as this user may. Under another group, nobody gets a right that they did not have. Gives 0 or an
// errno, which is ENOENT if there is no old file.
int CopyAccess(const std::filesystem::path& old, int descriptor);

}  // namespace j2k::imageio
