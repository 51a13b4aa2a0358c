// What a command tells the user on standard error while it works through its files.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <mutex>
#include <string>

#include "tools/cli/commands.h"

namespace j2k::cli {

// The error's message, with the flag that gets past it if there is one.
std::string Explain(const std::exception& error);

// Prints a warning while there is no Console yet.
void PrintWarning(const std::string& file, const std::string& message);

// Any thread may use a Console. It escapes all that it prints.
class Console {
 public:
  enum class Progress : uint8_t { kNone, kOnTerminal };

  // `skipped` counts the further files that are already known to be done.
  Console(size_t files, Progress progress, size_t skipped = 0);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void Warn(const std::string& file, const std::string& message);
  // Counts the file as failed.
  void Fail(const std::string& file, const std::string& message);
  // Counts a file as one that an earlier run has done.
  void Skip();
  // Moves the progress bar, which only a terminal gets, by this many files.
  void Advance(double files);
  // Sums up, as in "3 of 4 files decoded, 1 failed", unless there was just one file.
  ExitStatus Finish(const std::string& verb, size_t ignored);

 private:
  void Print(const std::string& line);
  void Draw();
  void Erase();

  std::mutex mutex_;
  size_t files_;
  size_t skipped_before_;
  size_t skipped_ = 0;  // These are among `files_`.
  size_t failed_ = 0;
  double done_ = 0;
  bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point drawn_at_;
};

}  // namespace j2k::cli
