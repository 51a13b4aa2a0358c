// Deciding which bits of a file's samples are the picture.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/commands.h"
#include "tools/imageio/picture_file.h"

namespace j2k::cli {

// Gives the file's channels at the depths that they are encoded with, and makes the file deliver such samples. Where
// the file or the flags leave a doubt, it reads through the samples to settle it.
std::vector<ChannelInfo> ChooseDepths(const EncodeCommand& command, imageio::PictureFile& file,
                                      std::vector<std::string>& warnings);

}  // namespace j2k::cli
