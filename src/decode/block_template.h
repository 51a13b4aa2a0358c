// What the headers alone say of a tile's packets and code-blocks, and how a tile that has those headers joins a wave.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "src/codestream/plain_stream.h"
#include "src/decode/block_planner.h"
#include "src/wave/bundler.h"

namespace j2k {

// A plain file, where it lies.
struct PlainInput {
  // The host indexes only a stretch of bytes that it can read.
  [[nodiscard]] bool needs_device() const { return on_device || !stream.in_order(); }

  const uint8_t* file = nullptr;  // It is a device's address if `on_device` is set.
  uintptr_t allocation = 0;       // As OpenRequest::pinned_allocation, or the device's allocation.
  bool on_device = false;
  PlainStream stream;
};

// The packets of a plain tile that are one stretch of bytes.
struct TilePackets {
  // Takes those of a tile whose parts are in order, from a file that lies at `file`.
  void Assign(const uint8_t* file, std::span<const PlainPart> own);

  const uint8_t* data = nullptr;
  uintptr_t allocation = 0;                 // As OpenRequest::pinned_allocation.
  const uint8_t* stored_index = nullptr;    // As in WindowJob.
  absl::InlinedVector<TileRange, 2> parts;  // They count from `data`.
  bool resident = false;                    // Whether `data` lies in a store on the device.
  bool may_refine = true;                   // Whether an HT block may have more than its cleanup pass.
};

// The template of a tile.
class BlockTemplate {
 public:
  class Builder;

  // Adds the tile with that number, and gives its job. The caller sets what is not about its blocks and their bytes.
  TileJob& AddTile(const PlainInput& input, uint32_t number, const RequestState& request, const PlanOptions& options,
                   JobTables& tables) const;

  // The same for a window that covers about that share of the tile. The device reads whatever has to be read.
  TileJob& AddWindowed(const TilePackets& packets, BlockOrigin origin, float share, JobTables& tables) const;

  // Writes the tile's StoredBlocks to `index`, if that is not null, and sets `may_refine`. It gives false if the
  // packets are irregular in any way, or do not fit such an index. `memory` is only worked in.
  bool IndexToStore(TilePackets& packets, uint8_t* index, JobTables& memory) const;

  [[nodiscard]] const JobTemplate& jobs() const { return jobs_; }
  [[nodiscard]] const TileTemplate& head() const { return jobs_.head<TileTemplate>(); }
  // Whether one lane of a device reads any packets that fit the template within a fraction of a second.
  [[nodiscard]] bool FitsLane() const;
  // The rest are the most that any tile with these headers can come to.
  [[nodiscard]] uint64_t work() const { return work_; }  // As for Limits::max_work.
  [[nodiscard]] uint64_t arena_bytes() const { return arena_bytes_; }
  [[nodiscard]] uint64_t samples() const { return samples_; }
  // These two are for transcoding, as JobTables::Needs counts them.
  [[nodiscard]] uint64_t slot_bytes() const { return slot_bytes_; }
  [[nodiscard]] uint64_t output_bytes() const { return output_bytes_; }

 private:
  JobTables::TemplatedTile& StartTile(JobTables& tables) const;
  void MakeRoomToJoin(uint64_t size, TileJob& job, JobTables& tables) const;
  void ReadOnDevice(TileJob& job, JobTables& tables) const;
  [[nodiscard]] bool ReadsOnDevice(const PlainInput& input, const PlanOptions& options) const;
  void AddPacketPlaces(const PlainStream& stream, std::span<const PlainPart> parts, TileJob& job,
                       JobTables& tables) const;
  void ReadOnHost(const uint8_t* data, JobTables::TemplatedTile& tile, JobTables& tables) const;

  JobTemplate jobs_{sizeof(TileTemplate)};
  uint64_t samples_ = 0;
  uint64_t scratch_bytes_ = 0;
  uint64_t work_ = 0;
  uint64_t arena_bytes_ = 0;
  uint64_t slot_bytes_ = 0;
  uint64_t output_bytes_ = 0;
  uint32_t largest_precinct_ = 0;  // In blocks.
  bool too_deep_ = false;          // As in BlockOrigin.
  bool general_ = false;           // Whether an HT block with one pass may need a general bundle.
};

// It takes the place of a BlockPlanner.
class BlockTemplate::Builder {
 public:
  // The bands take their scratch memory from `tables`, which begin empty.
  Builder(const TileLayout& layout, uint32_t layers, std::optional<Coder> recoder, JobTables& tables)
      : layout_(layout), layers_(layers), recoder_(recoder), tables_(tables), added_(3 * layout.resolutions.size()) {}

  // As BlockPlanner::Plan.
  BandView AddSubband(const BandRequest& subband);
  // Adds the subbands that have not been added. Their packets are read, and their blocks never decoded.
  void AddUnneeded();
  // Makes it a template for windows. The tables have the components of these levels.
  void AddLevels(const std::vector<TemplateComponent>& components, const std::vector<TemplateLevel>& levels);
  // Gives null unless the tile can have a template, and all of its subbands have been added whole. The tables then have
  // the components that read them, and all of the tile's scratch memory.
  std::unique_ptr<BlockTemplate> Finish(std::span<const PacketId> order);

 private:
  [[nodiscard]] uint32_t NumberOf(const Resolution& resolution, Orientation orientation) const;
  // `buffer` is null for a subband that is not needed.
  void AddBands(const Resolution& resolution, TemplateBand band, const BandBuffer* buffer);
  void AddNeeds(TemplateBand& band, const Rect& window);
  [[nodiscard]] bool HasAllSubbands() const;
  void FindViews();

  const TileLayout& layout_;
  uint32_t layers_;
  std::optional<Coder> recoder_;  // The coder that the blocks are transcoded to, if they are.
  JobTables& tables_;
  std::unique_ptr<BlockTemplate> made_ = std::make_unique<BlockTemplate>();
  std::vector<TemplateBand> bands_;
  ClassList classes_;
  ClassList recoding_classes_;
  std::vector<bool> added_;  // By the subbands' numbers.
  TileTemplate head_{};
  bool fit_ = true;
};

// The templates of all tiles of a file.
class TileTemplates {
 public:
  // `plan(layout, builder)` adds the subbands of each tile in turn, to `tables` that have been cleared. This gives
  // false unless every tile can have a template within `most_bytes`, and no file with this header can pass a limit that
  // does not depend on its size.
  bool Build(const MainHeader& header, const Limits& limits, std::optional<Coder> recoder, size_t most_bytes,
             JobTables& tables, absl::FunctionRef<bool(const TileLayout&, BlockTemplate::Builder&)> plan);

  // Reads the parts of a file whose header has been read. It tells whether the file is plain, and has enough bytes that
  // the limits which depend on those hold too. `cost` is what the rest of the request comes to; see Allowance.
  bool Admit(const Source& source, const Limits& limits, uint64_t cost, PlainInput& input) const;

  [[nodiscard]] const BlockTemplate& operator[](size_t tile) const { return *tiles_[tile]; }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(tiles_.size()); }
  [[nodiscard]] uint64_t blocks() const { return blocks_; }
  [[nodiscard]] uint64_t work() const { return work_; }
  [[nodiscard]] uint64_t arena_bytes() const { return arena_bytes_; }
  [[nodiscard]] size_t memory() const { return memory_; }

 private:
  std::vector<std::unique_ptr<BlockTemplate>> tiles_;
  uint64_t blocks_ = 0;
  uint64_t work_ = 0;
  uint64_t arena_bytes_ = 0;
  uint64_t most_precincts_ = 0;
  size_t memory_ = 0;
};

}  // namespace j2k
