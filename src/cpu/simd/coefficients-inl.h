// Between coefficients and the magnitudes that the block coders work on.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

// As Quantize(), except that floats saturate at 2^30.
HWY_INLINE Ints Magnitudes(Ints bits, bool irreversible, float inverse_step) {
  if (!irreversible) return hn::Abs(bits);
  const Floats scaled = Scale(hn::Abs(hn::BitCast(kAll<float>, bits)), inverse_step);
  return hn::ConvertTo(kAll<int32_t>, hn::Min(scaled, hn::Set(kAll<float>, 0x1p30F)));
}

// Whether twice a magnitude and a half step fit a lane, and the result its format, whatever the block's bytes.
bool IsShallow(const BlockJob& job) {
  const int most_bits = IsNarrow(job.format) ? (IsReversible(job.format) ? 14 : 13) : 28;
  return job.roi_shift == 0 && job.magnitude_bits <= most_bits && !IsWide(job.format);
}

// From twice the magnitudes plus their half steps. `negative` is 0 or -1.
HWY_INLINE Ints SignedValues(Ints doubled, Ints negative, bool reversible) {
  return (hn::ShiftRightSame(doubled, reversible ? 1 : 0) ^ negative) - negative;
}

// At most `count` of them.
HWY_INLINE void StoreCoefficients(Ints values, CoefficientFormat format, uint32_t count, uint8_t* to) {
  if (IsNarrow(format))
    return StoreFirst(hn::DemoteTo(kSame<int16_t>, values), kSame<int16_t>, count, reinterpret_cast<int16_t*>(to));
  if (!IsReversible(format)) values = hn::BitCast(kAll<int32_t>, hn::ConvertTo(kAll<float>, values));
  StoreFirst(values, kAll<int32_t>, count, reinterpret_cast<int32_t*>(to));
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
