// From full-resolution pixels to those of a level.
#pragma once

#include "j2k/formats.hpp"

namespace j2k::formats {

// Writers round a level's size, so a whole factor is taken if it explains both sides to within a pixel.
double FactorOf(const LevelInfo& level, const LevelInfo& largest);

// Gives the region in the pixels of a level of that factor.
SignedRegion RegionAtLevel(const SignedRegion& region, double factor);

// Gives the smallest level, from the region's own on, at which it has at least that size.
uint32_t LevelForSize(std::span<const LevelInfo> levels, const ContainerRegion& region, Size size);

// Gives the read's options, with its region in the pixels of `image`, a level of that factor. The region's size there
// does not depend on its place, so that equal regions stack.
DecodeOptions OptionsAtLevel(const ReadRequest& read, double factor, const ImageInfo& image);

}  // namespace j2k::formats
