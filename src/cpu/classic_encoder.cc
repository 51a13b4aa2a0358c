#include "src/cpu/classic_encoder.h"

#include <array>

#include "src/base/clones.h"
#include "src/coding/classic_passes.h"

namespace j2k::cpu {
namespace {

constexpr MqTable kTable = MakeMqTable();

J2K_CLONED void RunEncoder(const EncodeJob job, float weight, const GroupStore<1> store, uint8_t* arena,
                           CodedBlock& coded) {
  std::array<uint32_t, kEncoderContexts> contexts;
  ClassicEncoder<1, 1> encoder(arena, job, weight, coded.planes, store, kTable, contexts.data());
  for (uint32_t step = 3U * coded.planes - 2; step-- > 0;) encoder.Step(step);
  encoder.Finish(coded);
}

}  // namespace

void CodeClassicPasses(const EncodeJob& job, BandCoding band, const GroupStore<1>& store, uint8_t* arena,
                       CodedBlock& coded) {
  RunEncoder(job, band.weight, store, arena, coded);
}

template <class Word>
CodedBlock EncodeClassicBlock(const EncodeJob& original, BandCoding band, uint8_t* arena) {
  const EncodeJob job = original;  // So that the compiler need not fear for it when words are stored.
  const ClassicQuantizer quantize(job, band);
  const uint32_t fraction_planes = FractionPlanes(job);
  Survey<Word> survey;
  for (size_t y = 0; y < job.height; ++y) {
    const auto* row = reinterpret_cast<const Word*>(arena + job.in + y * job.pitch);
    for (size_t x = 0; x < job.width; ++x) survey.Add(quantize(row[x]), fraction_planes);
  }
  CodedBlock coded = survey.Finish(job, band, arena);
  if (coded.planes == 0) return coded;

  std::array<uint32_t, kMostClassicGroups*(kGroupWords + (kIsWide<Word> ? 40 : 32))> words;
  const GroupStore<1> store(words.data(), 0, job.width, job.height);
  for (uint32_t y = 0; y < job.height; y += 4) {
    for (uint32_t x = 0; x < job.width; x += 8)
      SliceGroup<Word>(arena, job, quantize, x, y, coded.planes + fraction_planes, store);
  }
  CodeClassicPasses(job, band, store, arena, coded);
  return coded;
}

template CodedBlock EncodeClassicBlock<uint32_t>(const EncodeJob&, BandCoding, uint8_t*);
template CodedBlock EncodeClassicBlock<uint64_t>(const EncodeJob&, BandCoding, uint8_t*);

}  // namespace j2k::cpu
