#include <exception>
#include <iostream>
#include <variant>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/imageio/text.h"

namespace j2k::cli {
namespace {

ExitStatus Main(int argc, char** argv) {
  try {
    const std::optional<Command> command = ParseCommandLine(argc, argv);
    const ExitStatus status = command ? std::visit([](const auto& c) { return Run(c); }, *command) : ExitStatus::kDone;
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    std::cerr << "j2k-cli: " << imageio::Printable(error.what()) << "\nRun it with --help to see the options.\n";
    return ExitStatus::kWrongUsage;
  } catch (const std::exception& error) {
    std::cerr << "j2k-cli: error: " << imageio::Printable(Explain(error)) << '\n';
    return ExitStatus::kFailed;
  }
}

}  // namespace
}  // namespace j2k::cli

int main(int argc, char** argv) { return static_cast<int>(j2k::cli::Main(argc, argv)); }
