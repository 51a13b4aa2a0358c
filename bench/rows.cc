#include "bench/rows.h"

#include <cstdio>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

namespace j2k::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Adds `fields` to `row`, as nulls if they were not measured.
void Add(Json& row, bool measured, const Json& fields) {
  for (const auto& field : fields.items()) row[field.key()] = measured ? field.value() : Json();
}

Json ToJson(const Row& row) {
  Json json = {
      {"workload", row.workload}, {"operation", Name(row.operation)}, {"files", row.files}, {"verified", row.verified}};
  const OwnFigures own = row.own.value_or(OwnFigures{});
  Add(json, row.own.has_value(),
      {{"gsamples_per_s", own.rate.median},
       {"spread", own.rate.spread},
       {"in_flight", own.in_flight},
       {"single_batch_gsamples_per_s", own.single_batch_rate},
       {"latency_ms", own.latency_ms},
       {"bits_per_sample", own.bits_per_sample},
       {"psnr_db", OrNull(own.psnr_db)},
       {"bus_share", OrNull(own.bus_share)},
       {"host_cores", own.host_cores},
       {"pool_misses", own.pool_misses},
       {"peak_device_bytes", own.memory.device.peak},
       {"peak_pinned_bytes", own.memory.pinned.peak},
       {"peak_host_bytes", own.memory.host.peak}});
  const PeerFigures peer = row.peer.value_or(PeerFigures{});
  Add(json, row.peer.has_value(),
      {{"peer_gsamples_per_s", peer.rate.median},
       {"peer_spread", peer.rate.spread},
       {"peer_latency_ms", peer.latency_ms},
       {"peer_bits_per_sample", OrNull(peer.bits_per_sample)},
       {"peer_psnr_db", OrNull(peer.psnr_db)},
       {"peer_setup", peer.setup},
       {"peer_verified", peer.verified}});
  json["notes"] = row.notes;
  return json;
}

void PrintOwn(const OwnFigures& own) {
  std::printf(" %8.3f %5.0f%% %6u %8.3f %8.2f %5.1f %4.0f%% %6zu %7zu %7zu %6zu", own.rate.median,
              100 * own.rate.spread, own.in_flight, own.single_batch_rate, own.latency_ms, own.host_cores,
              100 * own.bus_share.value_or(0), own.pool_misses, own.memory.device.peak >> 20,
              own.memory.pinned.peak >> 20, own.memory.host.peak >> 20);
}

void PrintPeer(const PeerFigures& peer, double own_rate) {
  std::printf(" %8.3f %8.2f %6.2fx  %s", peer.rate.median, peer.latency_ms, own_rate / peer.rate.median,
              peer.setup.c_str());
}

void PrintSize(const char* whose, double bits_per_sample, std::optional<double> psnr_db) {
  std::printf("    %s: %.3f bit/sample", whose, bits_per_sample);
  if (psnr_db) std::printf(" at %.2f dB", *psnr_db);
  std::printf("\n");
}

const char* PixelsColumn(const Row& row) {
  if (row.failed) return "FAILED";
  return row.verified ? "right" : "-";
}

}  // namespace

const char* Name(Operation operation) {
  if (operation == Operation::kTranscode) return "transcode";
  return operation == Operation::kEncode ? "encode" : "decode";
}

std::string TimingsLine(const char* what, double seconds, const BatchReport& report) {
  std::ostringstream line;
  line << std::fixed << std::setprecision(3) << what << " " << 1e3 * seconds << " ms:";
  for (const StageTime& time : report.timings) line << " " << j2k::Name(time.stage) << " " << time.milliseconds;
  line << "; " << report.waves << " waves, " << report.launches << " launches, " << report.blocks << " blocks, "
       << report.tiles_on_host << " tiles on the host and " << report.tiles_on_device << " on the device, "
       << report.bytes_uploaded << " bytes up, " << report.bytes_read_back << " back";
  return line.str();
}

void PrintHeading(const Results& results) {
  std::printf("j2k %s on %s, %zu host threads", Version(), results.device.c_str(), HostThreads());
  if (results.bus_gb_per_s) std::printf(", upload at %.1f GB/s", *results.bus_gb_per_s);
  if (results.peer) std::printf("; peer: %s", results.peer->c_str());
  std::printf("\nRates in Gsample/s, latency in ms, peak working memory in MiB.\n");
  std::printf("%-32s %6s %8s %6s %6s %8s %8s %5s %5s %6s %7s %7s %6s", "workload", "pixels", "rate", "spread", "flight",
              "1 batch", "latency", "cores", "bus", "misses", "device", "pinned", "host");
  if (results.peer) std::printf(" %8s %8s %7s", "peer", "latency", "ratio");
  std::printf("\n");
  std::fflush(stdout);
}

void PrintRow(const Row& row) {
  const bool encode = row.operation != Operation::kDecode;
  std::printf("%-32s %6s", (row.workload + (encode ? std::string(" (") + Name(row.operation) + ")" : "")).c_str(),
              PixelsColumn(row));
  if (row.own) PrintOwn(*row.own);
  if (row.peer) PrintPeer(*row.peer, row.own ? row.own->rate.median : 0);
  std::printf("\n");
  if (encode && row.own) PrintSize("j2k", row.own->bits_per_sample, row.own->psnr_db);
  if (row.peer && row.peer->bits_per_sample) PrintSize("peer", *row.peer->bits_per_sample, row.peer->psnr_db);
  for (const std::string& line : row.notes) std::printf("    %s\n", line.c_str());
  for (const std::string& line : row.timings) std::printf("    %s\n", line.c_str());
  std::fflush(stdout);
}

void WriteJson(const Results& results, const std::filesystem::path& path) {
  Json json = {{"device", results.device},
               {"peer", OrNull(results.peer)},
               {"host_threads", HostThreads()},
               {"bus_gb_per_s", OrNull(results.bus_gb_per_s)},
               {"rows", Json::array()}};
  for (const Row& row : results.rows) json["rows"].push_back(ToJson(row));

  const std::filesystem::path draft = path.string() + ".part";
  std::ofstream file(draft);
  file << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(draft, path, error);
  if (!file || error) {
    std::filesystem::remove(draft, error);
    throw std::runtime_error("cannot write " + path.string());
  }
}

}  // namespace j2k::bench
