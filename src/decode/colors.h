// Decides what a file's samples mean, from its boxes, its Rsiz and the caller's word. Every output uses this answer.
#pragma once

#include "src/decode/picture.h"

namespace j2k {

// Gives kGray, kSrgb or kCmyk for an ICC profile of grey, RGB or CMYK, and else kUnspecified.
ColorSpace SpaceOfProfile(Bytes profile);

// Gives what the file says: its container's word, or its colour box, or else its Rsiz.
Colors StatedColors(const ParsedFile& file);

// Describes a bare codestream's components to the box writer, so that they mean the same in a file with boxes.
PictureInfo DescribeComponents(const ParsedFile& file);

// Gives the caller's word if there is one, and else the file's.
Result<Colors> ChooseColors(const ParsedFile& file, const DecodeOptions& options);

// Makes the picture's colour channels, which have their roles and order by now, hold what is delivered, and names that.
// `may_guess` lets subsampled chroma show that unspecified colours are YCbCr. `keeps_planes` tells whether each channel
// is delivered at its own size.
void DeliverColors(const Colors& colors, bool may_guess, bool keeps_planes, const Surface& output, Picture& picture);

}  // namespace j2k
