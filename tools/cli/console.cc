#include "tools/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <new>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/imageio/error.h"
#include "tools/imageio/text.h"

namespace j2k::cli {
namespace {

constexpr size_t kBarWidth = 30;
constexpr size_t kLineWidth = 60;
constexpr std::chrono::milliseconds kRedrawInterval{100};

void PrintMessage(const std::string& line) { std::cerr << "j2k-cli: " + imageio::Printable(line) + "\n"; }

}  // namespace

std::string Explain(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  const auto* failure = dynamic_cast<const imageio::LibraryError*>(&error);
  if (failure == nullptr) return error.what();
  if (failure->code() == StatusCode::kLimitExceeded) return absl::StrCat(error.what(), " (with --limit NAME=N)");
  return absl::StrReplaceAll(error.what(), {{"host_budget", "--host-budget"}, {"device_budget", "--device-budget"}});
}

void PrintWarning(const std::string& file, const std::string& message) { PrintMessage(file + ": warning: " + message); }

Console::Console(size_t files, Progress progress, size_t skipped)
    : files_(files),
      skipped_before_(skipped),
      terminal_(progress == Progress::kOnTerminal && isatty(STDERR_FILENO) != 0) {
  Draw();
}

Console::~Console() { Erase(); }

void Console::Warn(const std::string& file, const std::string& message) {
  const std::lock_guard lock(mutex_);
  Erase();
  PrintWarning(file, message);
  Draw();
}

void Console::Fail(const std::string& file, const std::string& message) {
  const std::lock_guard lock(mutex_);
  ++failed_;
  Print(file + ": error: " + message);
  Draw();
}

void Console::Skip() {
  const std::lock_guard lock(mutex_);
  ++skipped_;
}

void Console::Advance(double files) {
  const std::lock_guard lock(mutex_);
  done_ += files;
  if (std::chrono::steady_clock::now() - drawn_at_ >= kRedrawInterval) Draw();
}

ExitStatus Console::Finish(const std::string& verb, size_t ignored) {
  const std::lock_guard lock(mutex_);
  Erase();
  const size_t tried = files_ - skipped_;
  const size_t already_done = skipped_before_ + skipped_;
  if (files_ > 1 || ignored > 0 || already_done > 0) {
    std::string line = tried == 0 ? "no files " + verb : absl::StrCat(tried - failed_, " of ", tried, " files ", verb);
    if (failed_ > 0) absl::StrAppend(&line, ", ", failed_, " failed");
    if (already_done > 0) absl::StrAppend(&line, "; skipped ", already_done, " that were done");
    if (ignored > 0) absl::StrAppend(&line, "; ignored ", ignored, " of other kinds");
    Print(line);
  }
  return failed_ == 0 ? ExitStatus::kDone : ExitStatus::kFailed;
}

void Console::Print(const std::string& line) {
  Erase();
  PrintMessage(line);
}

void Console::Draw() {
  if (!terminal_ || files_ == 0) return;
  const double share = std::min(done_ / static_cast<double>(files_), 1.0);
  std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  bar.resize(kBarWidth, '.');
  std::cerr << absl::StrCat("\r[", bar, "] ", std::lround(100 * share), "% of ", files_,
                            files_ == 1 ? " file" : " files");
  drawn_ = true;
  drawn_at_ = std::chrono::steady_clock::now();
}

void Console::Erase() {
  if (std::exchange(drawn_, false)) std::cerr << "\r" + std::string(kLineWidth, ' ') + "\r";
}

}  // namespace j2k::cli
