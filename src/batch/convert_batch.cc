#include "src/batch/convert_batch.h"

#include "src/batch/course.h"

namespace j2k {
namespace {

class ConvertBatch final : public Batch<BareResult>, Piece {
 public:
  ConvertBatch(std::shared_ptr<Engine> engine, const SurfaceConversion& conversion, const Surface& to)
      : Batch(std::move(engine), 1, Stage::kPlan, {}), conversion_(conversion), to_(to) {
    request = &state_;
  }
  ConvertBatch(const ConvertBatch&) = delete;
  ConvertBatch& operator=(const ConvertBatch&) = delete;
  ~ConvertBatch() override { Wait(); }

 private:
  Result<uint64_t> Open(uint32_t /*index*/, Opening& /*opening*/) override { return uint64_t{0}; }

  void Dispatch(std::span<const uint32_t> /*requests*/) override {
    Piece* const piece = this;
    Run({&piece, 1});
  }

  Status Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& /*options*/, JobTables& tables) override {
    tables.uses_surfaces = true;
    for (const ConvertJob& job : conversion_.Jobs(to_)) {
      tables.AddPass({.job = job, .from = Base::kCaller, .to = Base::kCaller, .request = request},
                     conversion_.conversion().program, conversion_.conversion().parameters);
    }
    return {};
  }

  const SurfaceConversion& conversion_;
  const Surface& to_;
  RequestState state_;
};

}  // namespace

Status ConvertAndWait(std::shared_ptr<Engine> engine, const SurfaceConversion& conversion, const Surface& to,
                      const BatchOptions& options) {
  ConvertBatch batch(std::move(engine), conversion, to);
  J2K_TRY(batch.Submit(options));
  batch.Wait();
  return batch.results()[0].status;
}

}  // namespace j2k
