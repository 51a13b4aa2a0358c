#include "src/batch/resample_batch.h"

#include <algorithm>
#include <map>

#include "src/batch/region_batch.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

// The jobs that convert a resampled picture of one source. Their inputs count from 0, and so do their outputs if those
// are staged. Otherwise they write the stack's first place.
struct ResampledSource {
  PictureInfo picture;
  Surface from;
  std::vector<ConvertJob> jobs;
  uint16_t program = 0;
};

// Some neighbouring regions whose pictures have the same samples, and the least size that holds each.
struct ResampledGroup {
  [[nodiscard]] uint64_t PixelBytes() const { return picture->channels.size() * SizeOf(picture->type); }
  [[nodiscard]] uint64_t Pitch() const { return RoundUp(size.width * PixelBytes(), 16); }
  [[nodiscard]] uint64_t Step() const { return SaturatingMultiply(Pitch(), size.height); }

  size_t first = 0;
  size_t end = 0;
  const PictureInfo* picture = nullptr;  // It is null if all have failed.
  Size size;
};

// Gives the longest group from `first` on whose decoded pictures take at most so many bytes, or one of a single region.
ResampledGroup GroupFrom(size_t first, const StackPlan& plan, uint64_t most_bytes) {
  ResampledGroup group{.first = first, .end = first, .size = {}};
  for (; group.end < plan.regions.size(); ++group.end) {
    if (!plan.results[group.end].status.ok()) continue;
    const PlannedRegion& region = plan.regions[group.end];
    const PictureInfo& picture = region.source->picture;
    const ResampledGroup wider{
        .first = group.picture != nullptr ? group.first : group.end,
        .end = group.end,
        .picture = &picture,
        .size = {std::max(group.size.width, region.size.width), std::max(group.size.height, region.size.height)}};
    if (group.picture != nullptr &&
        (picture.type != group.picture->type || picture.channels.size() != group.picture->channels.size() ||
         SaturatingMultiply(wider.Step(), group.end + 1 - group.first) > most_bytes)) {
      break;
    }
    group = wider;
  }
  return group;
}

// Its requests are all of the stack's, and it runs those of one group.
class ResampleBatch final : public Batch<StackedImage> {
 public:
  ResampleBatch(const std::shared_ptr<Engine>& engine, StackPlan& plan, const ResampledGroup& group, Size size,
                bool timings)
      : Batch(engine, plan.regions.size(), Stage::kPlan, DecodeStages(timings), std::move(plan.results)),
        plan_(plan),
        group_(group),
        size_(size),
        staged_(engine->MustStage(plan.place.first.memory)),
        buffer_(plan.place.first.buffer) {}
  ResampleBatch(const ResampleBatch&) = delete;
  ResampleBatch& operator=(const ResampleBatch&) = delete;
  ~ResampleBatch() override { Wait(); }

  // `earlier` are the costs of the groups before.
  Status Start(const std::shared_ptr<Engine>& own_engine, const Costs& earlier, const BatchOptions& options) {
    costs().Add(earlier);
    if (group_.picture != nullptr) J2K_TRY(StartDecoding(own_engine, options));
    return too_reduced_.empty() ? Submit(options) : Status();
  }

  // The regions that have met a tile with fewer levels than the main header. If there are any, nothing is resampled.
  [[nodiscard]] std::span<const size_t> too_reduced() const { return too_reduced_; }

  // Waits, gives the results back to the plan, and tells the costs so far.
  Costs Finish() {
    Wait();
    plan_.results.assign(std::make_move_iterator(results().begin()), std::make_move_iterator(results().end()));
    return costs();
  }

 private:
  class ResamplePiece final : public Piece {
   public:
    Status Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& /*options*/, JobTables& tables) override {
      batch->AddJobs(*this, tables);
      return {};
    }

    RequestState state;
    const ResampleBatch* batch = nullptr;
    const ResampledSource* source = nullptr;
  };

  [[nodiscard]] std::span<StackedImage> OwnResults() {
    return results().subspan(group_.first, group_.end - group_.first);
  }

  void FailAll(const Status& status) {
    for (StackedImage& result : OwnResults()) {
      if (result.status.ok()) result.status = status;
    }
  }

  Status StartDecoding(const std::shared_ptr<Engine>& own_engine, const BatchOptions& options) {
    const std::span<StackedImage> own = OwnResults();
    if (group_.picture->type > SampleType::kBf16) {
      FailAll(Unsupported("resampling a picture whose samples fit neither a signed integer nor a float"));
      return {};
    }
    const Memory memory = engine().executor().traits().own_memory;
    const Result<SharedAllocation> decoded =
        engine().Acquire({.memory = memory, .size = SaturatingMultiply(group_.Step(), own.size()), .working = true});
    if (!decoded.ok()) {
      FailAll(decoded.status());
      return {};
    }
    decoded_ = *decoded;
    costs().Count(*decoded_);
    const Plane plane{decoded_->data(), group_.Pitch(), group_.size.width, group_.size.height};
    const StackPlace place{{.memory = memory, .type = group_.picture->type, .planes = {plane}}, group_.Step()};
    J2K_ASSIGN(decoding_, RegionBatch::Start(own_engine, std::span(plan_.regions).subspan(group_.first, own.size()),
                                             {own.begin(), own.end()}, plan_.decoding, place, options));
    for (size_t i = 0; i < own.size(); ++i) {
      const Status& status = decoding_->results()[i].status;
      const bool chose_reduction = plan_.regions[group_.first + i].reduce > plan_.decoding.reduce;
      if (own[i].status.ok() && status.code() == StatusCode::kInvalidArgument && chose_reduction)
        too_reduced_.push_back(group_.first + i);
      own[i].status = status;
    }
    return {};
  }

  Result<const ResampledSource*> SourceOf(const StackSource& source) {
    if (const auto known = sources_.find(&source); known != sources_.end()) return &known->second;
    ResampledSource made{.picture = WithSize(source.picture, size_), .from = {}, .jobs = {}};
    J2K_ASSIGN(made.from, ResolveFormat({.type = SampleType::kF32}, made.picture));
    J2K_ASSIGN(Surface to, ResolveFormat(plan_.place.first, made.picture));
    if (staged_) {
      PlaceAt(0, to);
    } else {
      to.planes = plan_.place.first.planes;
    }
    J2K_ASSIGN(const SurfaceConversion conversion, SurfaceConversion::Make(made.picture, made.from, to));
    made.jobs = conversion.Jobs(to);
    made.program = conversion.conversion().program;
    return &sources_.emplace(&source, std::move(made)).first->second;
  }

  // Gives the part of the stack that a region's plane is.
  [[nodiscard]] PlanePart PartOf(const ResampledSource& source, size_t plane, uint32_t index) const {
    const Surface& first = plan_.place.first;
    const Plane& own = first.planes[plane];
    const size_t stride = SizeOf(first.type) * ShapeOf(first, source.picture.channels.size(), plane).samples;
    return {static_cast<uint8_t*>(own.data) + index * plan_.place.step, own.pitch, own.width * stride, own.height,
            static_cast<uint32_t>(stride)};
  }

  // The picture is resampled downwards first, since neighbouring lanes then read neighbouring samples of the larger
  // picture.
  void AddJobs(const ResamplePiece& piece, JobTables& tables) const {
    const uint32_t index = piece.state.index;
    const Size own = plan_.regions[index].size;
    const auto channels = static_cast<uint32_t>(group_.picture->channels.size());
    const uint64_t pixel = uint64_t{4} * channels;
    const ResampleJob down{
        .from = reinterpret_cast<uintptr_t>(decoded_->data()) + (index - group_.first) * group_.Step(),
        .to = JobTables::Take(tables.needs.tiles, pixel * own.width * size_.height),
        .line_step = 0,
        .step = group_.Pitch(),
        .ratio = static_cast<double>(own.height) / size_.height,
        .lines = 1,
        .from_count = own.height,
        .to_count = size_.height,
        .side_by_side = own.width * channels,
        .format = static_cast<SampleFormat>(group_.picture->type),
        .sample_bytes = static_cast<uint8_t>(SizeOf(group_.picture->type))};
    const ResampleJob across{.from = down.to,
                             .to = JobTables::Take(tables.needs.tiles, pixel * size_.width * size_.height),
                             .line_step = pixel * own.width,
                             .step = pixel,
                             .ratio = static_cast<double>(own.width) / size_.width,
                             .lines = size_.height,
                             .from_count = own.width,
                             .to_count = size_.width,
                             .side_by_side = channels,
                             .format = SampleFormat::kF32,
                             .sample_bytes = 4};
    tables.resamplings.push_back({{down, Base::kCaller}, {1, {}}, ResampleSlices(down)});
    tables.resamplings.push_back({{across, Base::kTiles}, {2, {}}, ResampleSlices(across)});
    tables.uses_surfaces = true;
    for (ConvertJob job : piece.source->jobs) {
      Relocate(job, across.to, staged_ ? piece.readback_offset : index * plan_.place.step);
      tables.AddPass(
          {.job = job, .from = Base::kTiles, .to = staged_ ? Base::kArena : Base::kCaller, .request = &piece.state},
          piece.source->program, plan_.place.first.parameters);
    }
    uint32_t offset = piece.readback_offset;
    for (size_t p = 0; staged_ && p < plan_.place.first.planes.size(); ++p) {
      const PlanePart part = PartOf(*piece.source, p, index);
      tables.outputs.push_back(
          {{offset, static_cast<uint32_t>(part.row_bytes), part, false}, Base::kArena, &piece.state});
      offset += static_cast<uint32_t>(part.row_bytes * part.rows);
    }
  }

  Result<uint64_t> Open(uint32_t /*index*/, Opening& /*opening*/) override { return uint64_t{0}; }

  void Dispatch(std::span<const uint32_t> /*requests*/) override {
    std::vector<ResamplePiece> pieces(group_.end - group_.first);
    std::vector<Piece*> running;
    for (auto index = static_cast<uint32_t>(group_.first); index < group_.end; ++index) {
      if (!results()[index].status.ok()) continue;
      const Result<const ResampledSource*> source = SourceOf(*plan_.regions[index].source);
      results()[index].status = source.status();
      if (!source.ok()) continue;
      ResamplePiece& piece = pieces[index - group_.first];
      piece.request = &piece.state;
      piece.state.index = index;
      piece.batch = this;
      piece.source = *source;
      for (size_t p = 0; staged_ && p < plan_.place.first.planes.size(); ++p) {
        const PlanePart part = PartOf(**source, p, index);
        piece.readback_bytes += part.row_bytes * part.rows;
      }
      const uint64_t columns = uint64_t{plan_.regions[index].size.width} + size_.width;
      piece.cost.samples = columns * size_.height * group_.picture->channels.size();
      piece.cost.staging_bytes = piece.readback_bytes;
      piece.cost.arena_bytes = 4 * piece.cost.samples + piece.readback_bytes;
      running.push_back(&piece);
    }
    Run(running);
  }

  bool PollParts() noexcept override { return decoding_ == nullptr || decoding_->Poll(); }

  void End() override {
    if (decoding_ == nullptr) return;
    decoding_->Wait();
    AddCostsOf(*decoding_);
    for (size_t i = 0; i < OwnResults().size(); ++i) {
      StackedImage& decoded = decoding_->results()[i];
      if (decoded.status.ok()) decoded.status = std::move(OwnResults()[i].status);
      OwnResults()[i] = std::move(decoded);
    }
    decoding_.reset();
    decoded_.reset();
  }

  StackPlan& plan_;  // The batch that a ticket has uses it only while it is submitted.
  ResampledGroup group_;
  Size size_;
  bool staged_;
  Buffer buffer_;  // The stack's, if it has one.
  std::map<const StackSource*, ResampledSource> sources_;
  std::vector<size_t> too_reduced_;
  SharedAllocation decoded_;
  std::unique_ptr<RegionBatch> decoding_;  // It comes after the memory that it writes, and so goes first.
};

}  // namespace

Result<std::unique_ptr<Batch<StackedImage>>> StartResampling(const std::shared_ptr<Engine>& engine, StackPlan& plan,
                                                             Size size, const BatchOptions& options) {
  const Pools& pools = engine->executor().pools();
  Costs earlier;
  for (size_t first = 0;;) {
    const uint64_t spare = pools.Spare(engine->executor().traits().own_memory);
    const ResampledGroup group = GroupFrom(first, plan, std::min(engine->WaveLimits().arena_bytes, spare / 4));
    auto batch = std::make_unique<ResampleBatch>(engine, plan, group, size, options.timings);
    J2K_TRY(batch->Start(engine, earlier, options));
    if (batch->too_reduced().empty()) first = group.end;
    if (first == plan.regions.size()) return std::unique_ptr<Batch<StackedImage>>(std::move(batch));
    earlier = batch->Finish();
    for (const size_t index : batch->too_reduced()) plan.ReduceLess(index);
  }
}

}  // namespace j2k
