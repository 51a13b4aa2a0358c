// The words that flags and JSON use for the library's enums.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "j2k/j2k.hpp"

namespace j2k::cli {

template <class Enum>
using Named = std::pair<Enum, const char*>;

inline constexpr Named<Backend> kBackends[] = {
    {Backend::kAuto, "auto"}, {Backend::kCuda, "cuda"}, {Backend::kCpu, "cpu"}};

inline constexpr Named<ColorSpace> kColorSpaces[] = {{ColorSpace::kUnspecified, "unspecified"},
                                                     {ColorSpace::kGray, "gray"},
                                                     {ColorSpace::kSrgb, "srgb"},
                                                     {ColorSpace::kSycc, "sycc"},
                                                     {ColorSpace::kCmyk, "cmyk"},
                                                     {ColorSpace::kLab, "lab"},
                                                     {ColorSpace::kIcc, "icc"}};

inline constexpr Named<FileFormat> kFileFormats[] = {{FileFormat::kCodestream, "codestream"},
                                                     {FileFormat::kJp2, "jp2"},
                                                     {FileFormat::kJph, "jph"},
                                                     {FileFormat::kJpx, "jpx"}};

inline constexpr Named<Coder> kCoders[] = {{Coder::kClassic, "classic"}, {Coder::kHt, "ht"}, {Coder::kMixed, "mixed"}};

inline constexpr Named<Progression> kProgressions[] = {{Progression::kLrcp, "LRCP"},
                                                       {Progression::kRlcp, "RLCP"},
                                                       {Progression::kRpcl, "RPCL"},
                                                       {Progression::kPcrl, "PCRL"},
                                                       {Progression::kCprl, "CPRL"}};

inline constexpr Named<TileParts> kTileParts[] = {
    {TileParts::kOne, "one"}, {TileParts::kByResolution, "resolution"}, {TileParts::kByComponent, "component"}};

inline constexpr Named<Preset> kPresets[] = {{Preset::kDicomLosslessRpcl, "dicom-lossless-rpcl"},
                                             {Preset::kDci2k, "dci-2k"},
                                             {Preset::kDci4k, "dci-4k"},
                                             {Preset::kArchive, "archive"}};

inline constexpr Named<PixelFormat> kPixelFormats[] = {
    {PixelFormat::kGray, "gray"},     {PixelFormat::kRgb, "rgb"},       {PixelFormat::kBgr, "bgr"},
    {PixelFormat::kRgba, "rgba"},     {PixelFormat::kBgra, "bgra"},     {PixelFormat::kRgbx, "rgbx"},
    {PixelFormat::kBgrx, "bgrx"},     {PixelFormat::kYuv444, "yuv444"}, {PixelFormat::kYuv422, "yuv422"},
    {PixelFormat::kYuv420, "yuv420"}, {PixelFormat::kNv12, "nv12"},     {PixelFormat::kP010, "p010"}};

inline constexpr Named<Ycbcr> kYcbcrs[] = {{{YcbcrMatrix::kBt601, YcbcrRange::kLimited}, "bt601"},
                                           {{YcbcrMatrix::kBt709, YcbcrRange::kLimited}, "bt709"},
                                           {{YcbcrMatrix::kBt2020, YcbcrRange::kLimited}, "bt2020"},
                                           {{YcbcrMatrix::kBt601, YcbcrRange::kFull}, "bt601-full"},
                                           {{YcbcrMatrix::kBt709, YcbcrRange::kFull}, "bt709-full"},
                                           {{YcbcrMatrix::kBt2020, YcbcrRange::kFull}, "bt2020-full"}};

inline constexpr Named<ChannelRole> kRoles[] = {{ChannelRole::kColor, "color"},
                                                {ChannelRole::kAlpha, "alpha"},
                                                {ChannelRole::kPremultipliedAlpha, "premultiplied_alpha"},
                                                {ChannelRole::kUnspecified, "unspecified"}};

template <class Enum, size_t kCount>
const char* NameIn(const Named<Enum> (&names)[kCount], Enum value) {
  const auto found = std::ranges::find(names, value, &Named<Enum>::first);
  return found != std::end(names) ? found->second : "other";
}

}  // namespace j2k::cli
