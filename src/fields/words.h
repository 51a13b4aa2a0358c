// The one list of words for the library's enums. Flags, JSON and Python use them, and c_fields.h holds C to them.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "j2k/j2k.hpp"

namespace j2k {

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
                                                     {ColorSpace::kIcc, "icc"},
                                                     {ColorSpace::kCicp, "cicp"},
                                                     {ColorSpace::kXyz, "xyz"}};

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

inline constexpr Named<PixelFormat> kAllPixelFormats[] = {
    {PixelFormat::kChannels, "channels"}, {PixelFormat::kGray, "gray"},     {PixelFormat::kRgb, "rgb"},
    {PixelFormat::kBgr, "bgr"},           {PixelFormat::kRgba, "rgba"},     {PixelFormat::kBgra, "bgra"},
    {PixelFormat::kRgbx, "rgbx"},         {PixelFormat::kBgrx, "bgrx"},     {PixelFormat::kYuv444, "yuv444"},
    {PixelFormat::kYuv422, "yuv422"},     {PixelFormat::kYuv420, "yuv420"}, {PixelFormat::kNv12, "nv12"},
    {PixelFormat::kP010, "p010"}};
// These are the formats that convert a picture's channels.
inline constexpr auto kPixelFormats = std::span(kAllPixelFormats).subspan<1>();

inline constexpr Named<SampleType> kSampleTypes[] = {
    {SampleType::kAuto, "auto"},   {SampleType::kU8, "uint8"},      {SampleType::kU16, "uint16"},
    {SampleType::kI16, "int16"},   {SampleType::kI32, "int32"},     {SampleType::kF32, "float32"},
    {SampleType::kF16, "float16"}, {SampleType::kBf16, "bfloat16"}, {SampleType::kU32, "uint32"}};

inline constexpr Named<Layout> kLayouts[] = {{Layout::kInterleaved, "interleaved"}, {Layout::kPlanar, "planar"}};

inline constexpr Named<Memory> kMemories[] = {
    {Memory::kDevice, "device"}, {Memory::kHost, "host"}, {Memory::kPinned, "pinned"}};

inline constexpr Named<Ycbcr> kYcbcrs[] = {{{YcbcrMatrix::kBt601, YcbcrRange::kLimited}, "bt601"},
                                           {{YcbcrMatrix::kBt709, YcbcrRange::kLimited}, "bt709"},
                                           {{YcbcrMatrix::kBt2020, YcbcrRange::kLimited}, "bt2020"},
                                           {{YcbcrMatrix::kBt601, YcbcrRange::kFull}, "bt601-full"},
                                           {{YcbcrMatrix::kBt709, YcbcrRange::kFull}, "bt709-full"},
                                           {{YcbcrMatrix::kBt2020, YcbcrRange::kFull}, "bt2020-full"}};

inline constexpr Named<ChannelRole> kRoles[] = {{ChannelRole::kColor, "color"},
                                                {ChannelRole::kAlpha, "alpha"},
                                                {ChannelRole::kPremultipliedAlpha, "premultiplied_alpha"},
                                                {ChannelRole::kUnspecified, "unspecified"},
                                                {ChannelRole::kOther, "other"}};

// WordsOf gives the list for its argument's type.
constexpr auto& WordsOf(Backend /*type*/) { return kBackends; }
constexpr auto& WordsOf(ChannelRole /*type*/) { return kRoles; }
constexpr auto& WordsOf(Coder /*type*/) { return kCoders; }
constexpr auto& WordsOf(ColorSpace /*type*/) { return kColorSpaces; }
constexpr auto& WordsOf(FileFormat /*type*/) { return kFileFormats; }
constexpr auto& WordsOf(Layout /*type*/) { return kLayouts; }
constexpr auto& WordsOf(Memory /*type*/) { return kMemories; }
constexpr auto& WordsOf(PixelFormat /*type*/) { return kAllPixelFormats; }
constexpr auto& WordsOf(Preset /*type*/) { return kPresets; }
constexpr auto& WordsOf(Progression /*type*/) { return kProgressions; }
constexpr auto& WordsOf(SampleType /*type*/) { return kSampleTypes; }
constexpr auto& WordsOf(TileParts /*type*/) { return kTileParts; }
constexpr auto& WordsOf(Ycbcr /*type*/) { return kYcbcrs; }

template <class Enum>
const char* NameIn(const auto& names, Enum value) {
  const auto found = std::ranges::find(names, value, &Named<Enum>::first);
  return found != std::end(names) ? found->second : "other";
}

}  // namespace j2k
