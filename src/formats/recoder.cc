#include "src/formats/recoder.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "src/formats/readers.h"

namespace j2k::formats {
namespace {

// A batch of this size fills a GPU. One codestream that is larger makes a batch of its own.
constexpr uint64_t kMostRecodedBytes = 16 << 20;
constexpr size_t kMostRecodedCodestreams = 2048;
// The results of two batches must leave most of the host budget to the work.
constexpr uint64_t kRecodedShareOfBudget = 32;

struct RecodedBatch {
  uint64_t first = 0;
  std::vector<uint64_t> sizes;
  std::vector<uint8_t> bytes;
  std::optional<TranscodeTicket> ticket;  // It comes last, so that it has ended before `bytes` go.
};

// Reads codestreams from `batch.first` on, with one read for each run of adjacent extents.
Status FillBatch(RangeReader& reader, const CodestreamList& list, uint64_t most_bytes, RecodedBatch& batch) {
  const uint64_t file_size = reader.Size();
  std::vector<FileExtent> runs;
  uint64_t total = 0;
  for (uint64_t i = batch.first; i < list.count && total < most_bytes; ++i) {
    uint64_t size = 0;
    for (const FileExtent& extent : list.extents_of(i)) {
      size += extent.size;
      if (!LiesWithin(extent.offset, extent.size, file_size) || size > file_size) {
        return Truncated(list.noun, " ", i, " lies outside the file");
      }
      if (!runs.empty() && runs.back().offset + runs.back().size == extent.offset) {
        runs.back().size += extent.size;
      } else {
        runs.push_back(extent);
      }
    }
    batch.sizes.push_back(size);
    total += size;
    if (batch.sizes.size() == kMostRecodedCodestreams) break;
  }
  batch.bytes.resize(total);
  std::span<uint8_t> rest = batch.bytes;
  for (const FileExtent& run : runs) {
    J2K_TRY(ReadRange(reader, run.offset, rest.first(run.size)));
    rest = rest.subspan(run.size);
  }
  return {};
}

Status StartBatch(const Context& context, const TranscodeOptions& coding, const BatchOptions& options,
                  RecodedBatch& batch) {
  std::vector<TranscodeRequest> requests;
  std::span<const uint8_t> rest = batch.bytes;
  for (const uint64_t size : batch.sizes) {
    requests.push_back({.bytes = rest.first(size), .options = coding});
    rest = rest.subspan(size);
  }
  J2K_ASSIGN(batch.ticket, context.Submit(requests, options));
  return {};
}

Status DeliverBatch(TranscodeTicket& ticket, uint64_t index, const char* noun, RecodedSink take, Warnings& warnings) {
  for (const TranscodedImage& result : ticket.Wait()) {
    if (!result.status.ok()) return At(result.status, absl::StrCat(noun, " ", index));
    for (const std::string& warning : result.warnings) Warn(warnings, warning);
    if (result.merged_layers != 0) Warn(warnings, "the quality layers are merged into one");
    J2K_TRY(take(index++, {static_cast<const uint8_t*>(result.bytes.data()), result.bytes.size()}));
  }
  return {};
}

}  // namespace

Status Recode(const Context& context, RangeReader& reader, const CodestreamList& list, const TranscodeOptions& coding,
              const BatchOptions& options, RecodedSink take, Warnings& warnings) {
  const uint64_t most_bytes = std::clamp<uint64_t>(context.host_budget() / kRecodedShareOfBudget, 1, kMostRecodedBytes);
  // A GPU works on one batch while the host writes the one before it.
  const size_t most_running = context.backend() == Backend::kCuda ? 2 : 1;
  std::deque<RecodedBatch> running;
  for (uint64_t next = 0; next < list.count || !running.empty();) {
    if (next < list.count && running.size() < most_running) {
      RecodedBatch& batch = running.emplace_back();
      batch.first = next;
      J2K_TRY(FillBatch(reader, list, most_bytes, batch));
      J2K_TRY(StartBatch(context, coding, options, batch));
      next += batch.sizes.size();
      continue;
    }
    RecodedBatch& oldest = running.front();
    if (oldest.ticket) J2K_TRY(DeliverBatch(*oldest.ticket, oldest.first, list.noun, take, warnings));
    running.pop_front();
  }
  return {};
}

}  // namespace j2k::formats
