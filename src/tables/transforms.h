// The constants of the irreversible transforms (T.800 table F.4 and G.3).
#pragma once

namespace j2k {

inline constexpr float kGain97 = 1.230174104914001F;

// In the order of synthesis, which subtracts c * (left + right) from the even, odd, even and odd samples.
inline constexpr float kDelta97 = 0.443506852043971F;
inline constexpr float kGamma97 = 0.882911075530934F;
inline constexpr float kBeta97 = -0.052980118572961F;
inline constexpr float kAlpha97 = -1.586134342059924F;

// The inverse ICT, which is also the matrix of sYCC.
inline constexpr float kRedFromCr = 1.402F;
inline constexpr float kGreenFromCb = -0.344136F;
inline constexpr float kGreenFromCr = -0.714136F;
inline constexpr float kBlueFromCb = 1.772F;

inline constexpr float kLumaFromRed = 0.299F;
inline constexpr float kLumaFromGreen = 0.587F;
inline constexpr float kLumaFromBlue = 0.114F;

}  // namespace j2k
