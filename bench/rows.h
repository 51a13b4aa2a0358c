// The results, as a table and as JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

enum class Operation : uint8_t { kDecode, kEncode, kTranscode };

const char* Name(Operation operation);

// Rates are in Gsample/s.
struct OwnFigures {
  Summary rate;
  uint32_t in_flight = 0;
  double single_batch_rate = 0;
  double latency_ms = 0;
  double bits_per_sample = 0;
  double host_cores = 0;     // CPU time over wall time in the steady state.
  uint64_t pool_misses = 0;  // In the steady state.
  MemoryUsage memory;        // The library's own: not the pixels, nor the files that it decodes.
  std::optional<double> bus_share;
  std::optional<double> psnr_db;  // Of a lossy encode.
};

struct PeerFigures {
  Summary rate;
  double latency_ms = 0;
  std::string setup;  // What gave that rate.
  bool verified = false;
  // Of an encode, and of a lossy one.
  std::optional<double> bits_per_sample{};
  std::optional<double> psnr_db{};
};

struct Row {
  std::string workload;  // A variant is "workload/variant".
  Operation operation = Operation::kDecode;
  size_t files = 0;
  std::optional<OwnFigures> own{};
  std::optional<PeerFigures> peer{};
  bool verified = false;
  bool failed = false;  // Our side failed, or gave wrong pixels.
  std::vector<std::string> notes{};
  std::vector<std::string> timings{};  // Lines for the table alone.
};

struct Results {
  std::string device;
  std::optional<std::string> peer{};
  std::optional<double> bus_gb_per_s{};  // From pinned memory to the device.
  std::vector<Row> rows{};
};

std::string TimingsLine(const char* what, double seconds, const BatchReport& report);

void PrintHeading(const Results& results);
void PrintRow(const Row& row);

// Replaces the file in one step.
void WriteJson(const Results& results, const std::filesystem::path& path);

}  // namespace j2k::bench
