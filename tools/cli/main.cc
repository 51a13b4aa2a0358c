#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <iostream>
#include <variant>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/imageio/text.h"

namespace j2k::cli {
namespace {

// If a standard descriptor were closed, the next file to be opened would get its number, and with it the messages. The
// stand-ins are open in the wrong direction, so using them still fails.
void OccupyStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

ExitStatus Main(int argc, char** argv) {
  OccupyStandardDescriptors();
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
