// All that encoding makes of a picture's description and a request's options.
#pragma once

#include <vector>

#include "src/encode/file_template.h"
#include "src/encode/image_planner.h"
#include "src/runtime/shape_cache.h"

namespace j2k {

// Its maker sets `settings` and `surface`, and calls Plan.
class EncodeShape final : public Shape {
 public:
  // Gives false if such files cannot have a template within `most_bytes`.
  bool Plan(size_t most_bytes);

  // Adds a picture's jobs to the tables' last coder, but for its bands. `own` is its surface.
  Status AddImage(const Surface& own, bool staged, bool surveyed, const PlanOptions& options, JobTables& tables) const;

  // Whether the steps are settled. If not, each picture needs an ImageCoder, and the next two are of no use.
  [[nodiscard]] bool is_fixed() const { return is_fixed_; }
  [[nodiscard]] std::span<const BandCoding> bands() const { return tables_.bands; }
  [[nodiscard]] const FileFrame& frame() const { return frame_; }
  [[nodiscard]] const PacketTemplate& packets() const { return packets_; }
  [[nodiscard]] size_t memory() const override;

  EncodeSettings settings;
  Surface surface;  // With nothing left automatic, and no memory.
  PieceCost cost;

 private:
  JobTables tables_;  // They have the wavelet's jobs, the bands, and the needs.
  std::vector<LoadedComponent> loaded_;
  PacketTemplate packets_;
  FileFrame frame_;
  bool is_fixed_ = false;
};

}  // namespace j2k
