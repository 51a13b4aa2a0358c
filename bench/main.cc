// j2k-bench: measures decoding, encoding and transcoding on folders of codestreams, beside a peer.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "bench/decode.h"
#include "bench/encode.h"
#include "bench/peer.h"
#include "bench/rows.h"
#include "bench/transcode.h"
#include "bench/workload.h"

namespace j2k::bench {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

struct Options {
  std::string folder;
  std::string backend = "cuda";
  std::string operation;  // Empty: all.
  std::string json;
  std::vector<std::string> only;
  std::vector<std::string> only_variants;
  Method method;
  uint32_t in_flight = 0;
  bool no_peer = false;
  bool no_verify = false;
  bool variants = false;
  bool timings = false;
  bool as_peer = false;
  bool as_reference = false;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void AddFlags(CLI::App& app, Options& options) {
  app.add_option("DIR", options.folder, "A folder of codestreams, or of such folders: one workload each")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--backend", options.backend, "The executor")
      ->check(CLI::IsMember({"cuda", "cpu"}))
      ->capture_default_str();
  app.add_option("--operation", options.operation, "Measure just this (default: all)")
      ->check(CLI::IsMember({Name(Operation::kDecode), Name(Operation::kEncode), Name(Operation::kTranscode)}));
  app.add_option("--json", options.json, "Write the results to this file, after each row")->type_name("FILE");
  app.add_option("--only", options.only, "Run just these workloads")->type_name("NAME");
  app.add_option("--seconds", options.method.seconds, "Time for each measurement")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  app.add_option("--runs", options.method.runs, "Runs to take the median of")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--threads", options.method.threads,
                 "Host threads, for the CPU peers too (default: one for each core)")
      ->check(CLI::Range(1, 1024));
  app.add_option("--in-flight", options.in_flight, "Batches in flight (default: the better of 3 and 6)")
      ->check(CLI::Range(1, 64));
  app.add_flag("--no-peer", options.no_peer, "Do not run nvJPEG2000, or on the CPU OpenJPH and OpenJPEG");
  app.add_flag("--no-verify", options.no_verify, "Do not compare the pixels with OpenJPEG's");
  app.add_flag("--variants", options.variants,
               "Add rows for pageable input, host output, resident files, reduced and region decode, other surfaces, "
               "and smaller batches");
  app.add_option("--variant", options.only_variants, "Add just these decode variants, where they apply")
      ->type_name("NAME");
  app.add_flag("--timings", options.timings, "Print the stage timings of one batch and of one image, each alone");
  app.add_flag(kPeerFlag, options.as_peer)->group("");
  app.add_flag(kReferenceFlag, options.as_reference)->group("");
}

Method ChosenMethod(const Options& options) {
  Method method = options.method;
  method.verify = !options.no_verify;
  method.on_cpu = options.backend == "cpu";
  if (method.on_cpu) method.in_flight = {1};  // It works within Submit().
  if (options.in_flight != 0) method.in_flight = {options.in_flight};
  return method;
}

std::vector<Workload> ChosenWorkloads(const Options& options) {
  std::vector<Workload> all = FindWorkloads(options.folder);
  if (all.empty()) throw std::runtime_error("there is no JPEG 2000 file in " + options.folder + " or its folders");
  if (options.only.empty()) return all;
  std::vector<Workload> chosen;
  for (const std::string& name : options.only) {
    const auto found = std::ranges::find(all, name, &Workload::name);
    if (found == all.end()) throw UsageError("there is no workload " + name + " in " + options.folder);
    chosen.push_back(*found);
  }
  return chosen;
}

// Runs `step`; if that fails, so does the row.
void Attempt(Row& row, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& failure) {
    row.failed = true;
    row.verified = false;
    row.notes.emplace_back(failure.what());
  }
}

class Benchmark {
 public:
  explicit Benchmark(const Options& options)
      : options_(options),
        method_(ChosenMethod(options)),
        owner_(Take(Context::Create(
            {.backend = options.backend == "cpu" ? Backend::kCpu : Backend::kCuda, .threads = method_.threads}))),
        results_{.device = owner_.device_name()} {
    if (owner_.backend() == Backend::kCuda) {
      results_.bus_gb_per_s = MeasureBus(owner_);
      if (!options.no_peer) results_.peer = PeerName();
    } else if (!options.no_peer) {
      results_.peer = CpuPeerName();
    }
    Save();
    PrintHeading(results_);
  }

  void RunDecode(const Workload& workload) {
    std::optional<DecodeBench> bench;
    Row row = {.workload = workload.name, .files = workload.files.size()};
    Attempt(row, [&] {
      bench.emplace(owner_, workload, method_, results_.bus_gb_per_s);
      bench->Measure({}, options_.timings, row);
    });
    owner_.Trim();
    RunPeer(workload, row);
    Add(row);
    if (!bench) return;
    for (const Variant& variant : bench->Variants()) {
      if (!options_.variants && std::ranges::count(options_.only_variants, variant.name) == 0) continue;
      row = {.workload = workload.name + "/" + variant.name};
      Attempt(row, [&] { bench->Measure(variant, options_.timings, row); });
      owner_.Trim();
      Add(row);
    }
  }

  // The peer goes first, since a lossy row is matched to its size.
  void RunEncode(const Workload& workload) {
    const Row blank = {.workload = workload.name, .operation = Operation::kEncode, .files = workload.files.size()};
    Row row = blank;
    RunPeer(workload, row);
    const std::optional<double> bits_per_sample = row.peer ? row.peer->bits_per_sample : std::nullopt;
    const auto measure = [&](Memory input) {
      Attempt(row, [&] {
        const EncodeBench bench(owner_, workload, input, bits_per_sample, method_);
        bench.Measure(options_.timings, results_.bus_gb_per_s, row);
      });
      owner_.Trim();
      Add(row);
    };
    measure(Memory::kAuto);
    if (!options_.variants || owner_.backend() != Backend::kCuda) return;
    row = blank;
    row.workload += "/pageable-input";
    measure(Memory::kHost);
  }

  // No peer transcodes.
  void RunTranscode(const Workload& workload) {
    for (const Memory input : {Memory::kPinned, Memory::kHost}) {
      if (input == Memory::kHost && (!options_.variants || owner_.backend() != Backend::kCuda)) continue;
      Row row = {.workload = workload.name + (input == Memory::kHost ? "/pageable-input" : ""),
                 .operation = Operation::kTranscode,
                 .files = workload.files.size()};
      Attempt(row, [&] {
        MeasureTranscode(owner_, workload, input, method_, options_.timings, results_.bus_gb_per_s, row);
      });
      owner_.Trim();
      Add(row);
    }
  }

  [[nodiscard]] bool failed() const { return std::ranges::any_of(results_.rows, &Row::failed); }

 private:
  // nvJPEG2000 has no floats, so their peer is on the CPU whatever the executor.
  void RunPeer(const Workload& workload, Row& row) const {
    if (method_.on_cpu || !HasFloats(workload)) {
      if (results_.peer) MeasurePeer(workload, method_, row);
    } else if (!options_.no_peer && CpuPeerName()) {
      Method method = method_;
      method.on_cpu = true;
      row.notes.emplace_back("the peer runs on the CPU");
      MeasurePeer(workload, method, row);
    }
  }

  void Add(const Row& row) {
    PrintRow(row);
    results_.rows.push_back(row);
    Save();
  }

  void Save() const {
    if (!options_.json.empty()) WriteJson(results_, options_.json);
  }

  Options options_;
  Method method_;
  Context owner_;
  Results results_;
};

int Run(int argc, char** argv) {
  CLI::App app(
      "Measures how fast j2k decodes, encodes and transcodes, beside nvJPEG2000, and checks the pixels with OpenJPEG.",
      "j2k-bench");
  Options options;
  AddFlags(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  const auto wanted = [&](Operation one) { return options.operation.empty() || options.operation == Name(one); };
  if (options.as_reference) {
    ActAsReference(ReadWorkload(options.folder));
    return 0;
  }
  if (options.as_peer) {
    ActAsPeer(ReadWorkload(options.folder), wanted(Operation::kDecode) ? Operation::kDecode : Operation::kEncode,
              ChosenMethod(options));
    return 0;
  }
  const std::vector<Workload> workloads = ChosenWorkloads(options);
  Benchmark benchmark(options);
  for (const Workload& workload : workloads) {
    if (wanted(Operation::kDecode)) benchmark.RunDecode(workload);
    if (wanted(Operation::kEncode)) benchmark.RunEncode(workload);
    if (wanted(Operation::kTranscode)) benchmark.RunTranscode(workload);
  }
  return benchmark.failed() ? kFailed : 0;
}

}  // namespace
}  // namespace j2k::bench

int main(int argc, char** argv) {
  try {
    return j2k::bench::Run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "j2k-bench: %s\n", failure.what());
    return dynamic_cast<const j2k::bench::UsageError*>(&failure) != nullptr ? j2k::bench::kWrongUsage
                                                                            : j2k::bench::kFailed;
  }
}
