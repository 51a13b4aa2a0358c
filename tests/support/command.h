// Running another program.
#pragma once

#include <string>
#include <vector>

namespace j2k::test {

struct CommandResult {
  int exit_code = 0;  // 128 + n after signal n, as in a shell.
  std::string out;
  std::string err;
};

// Runs `words` with no shell and no input, and waits. `environment` adds or replaces variables, as "NAME=value".
// Throws if the program cannot be started.
CommandResult RunCommand(const std::vector<std::string>& words, const std::vector<std::string>& environment = {});

}  // namespace j2k::test
