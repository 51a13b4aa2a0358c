#include <CLI/CLI.hpp>
#include <iostream>

#include "conformance/report.h"
#include "conformance/run.h"
#include "j2k/j2k.hpp"
#include "tools/imageio/error.h"
#include "tools/imageio/output_files.h"
#include "tools/imageio/text.h"

namespace j2k::conformance {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

struct Options {
  std::string folder;
  std::string backend;
  std::string json;
};

bool Run(const Options& options) {
  imageio::RemoveUnfinishedFilesOnSignals();
  Folder folder(options.folder);
  Report report;
  report.list = LoadCases(folder);
  const Backend backend = options.backend.empty()     ? Backend::kAuto
                          : options.backend == "cuda" ? Backend::kCuda
                                                      : Backend::kCpu;
  const Context context = imageio::ValueOf(Context::Create({.backend = backend}));
  report.backend = context.backend() == Backend::kCuda ? "cuda" : "cpu";
  report.device = context.device_name();
  report.outcomes = RunCases(context, folder, report.list.cases);
  PrintTable(report, std::cout);
  if (!options.json.empty()) {
    imageio::OutputFiles file({options.json}, /*overwrite=*/true);
    file.Append(0, ToJson(report));
    file.Commit();
  }
  return Conforms(report);
}

int Main(int argc, char** argv) {
  Options options;
  CLI::App app("Runs the decoder conformance tests of ITU-T T.803 | ISO/IEC 15444-4.", "j2k-conformance");
  app.set_version_flag("--version", std::string("j2k-conformance ") + Version());
  app.add_option("DIR", options.folder, "The test files. A cases.tsv there replaces the built-in list")->required();
  app.add_option("--backend", options.backend, "By default cuda if there is a GPU, else cpu")
      ->check(CLI::IsMember({"cuda", "cpu"}));
  app.add_option("--json", options.json, "Also writes the results to this file")->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  return Run(options) ? 0 : kFailed;
}

}  // namespace
}  // namespace j2k::conformance

int main(int argc, char** argv) {
  try {
    return j2k::conformance::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "j2k-conformance: error: " << j2k::imageio::Printable(error.what()) << '\n';
    return j2k::conformance::kFailed;
  }
}
