#include "bench/peer.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

namespace j2k::bench {
namespace {

struct Outcome {
  std::string output;
  int status = 0;  // As from waitpid().
};

std::filesystem::path PeerProgram(bool on_cpu) {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  return on_cpu ? self.parent_path() / "j2k-bench-cpu-peers" : self;
}

// Runs this program again, or its twin, and waits for it.
Outcome RunSelf(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const int capture = memfd_create("peer", MFD_CLOEXEC);
  if (capture < 0) throw std::runtime_error("cannot capture the peer's output");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, capture, STDOUT_FILENO);
  pid_t child = 0;
  Outcome outcome;
  const bool ran = posix_spawn(&child, words[0].c_str(), &actions, nullptr, arguments.data(), environ) == 0 &&
                   waitpid(child, &outcome.status, 0) == child;
  posix_spawn_file_actions_destroy(&actions);
  outcome.output.resize(lseek(capture, 0, SEEK_END));
  const bool read = pread(capture, outcome.output.data(), outcome.output.size(), 0) >= 0;
  close(capture);
  if (!ran || !read) throw std::runtime_error("cannot run the peer's process");
  return outcome;
}

void PrintBest(const PeerFigures& peer) {
  std::cout << "best " << peer.rate.median << ' ' << peer.rate.spread << ' ' << peer.latency_ms << ' ' << peer.verified
            << ' ' << peer.bits_per_sample.value_or(0) << ' ' << peer.psnr_db.value_or(0) << ' ' << peer.setup << '\n'
            << std::flush;
}

void PrintNote(const std::string& note) { std::cout << note << '\n' << std::flush; }

std::optional<PeerFigures> ParseBest(const std::string& line) {
  std::istringstream words(line);
  std::string kind;
  PeerFigures peer;
  double bits = 0;
  double psnr = 0;
  words >> kind >> peer.rate.median >> peer.rate.spread >> peer.latency_ms >> peer.verified >> bits >> psnr >> std::ws;
  if (kind != "best" || !std::getline(words, peer.setup)) return std::nullopt;
  if (bits > 0) peer.bits_per_sample = bits;
  if (psnr > 0) peer.psnr_db = psnr;
  return peer;
}

}  // namespace

std::optional<std::string> CpuPeerName() {
  if (!std::filesystem::exists(PeerProgram(true))) return std::nullopt;
  return "OpenJPH and OpenJPEG";
}

void MeasurePeer(const Workload& workload, const Method& method, Row& row) {
  std::vector<std::string> words = {PeerProgram(method.on_cpu),
                                    std::filesystem::absolute(workload.folder),
                                    kPeerFlag,
                                    std::string("--operation=") + Name(row.operation),
                                    "--seconds=" + std::to_string(method.seconds),
                                    "--runs=" + std::to_string(method.runs)};
  if (method.threads != 0) words.push_back("--threads=" + std::to_string(method.threads));
  if (!method.verify) words.emplace_back("--no-verify");
  const Outcome outcome = RunSelf(std::move(words));
  std::istringstream lines(outcome.output);
  for (std::string line; std::getline(lines, line);) {
    if (std::optional<PeerFigures> best = ParseBest(line)) {
      row.peer = std::move(best);
    } else {
      row.notes.push_back("peer: " + line);
    }
  }
  if (WIFSIGNALED(outcome.status)) {
    const int signal = WTERMSIG(outcome.status);
    row.notes.push_back(std::string("peer: ") + (signal == SIGALRM ? "ran out of time" : strsignal(signal)));
  } else if (WEXITSTATUS(outcome.status) != 0) {
    row.notes.emplace_back("peer: its program failed");
  }
}

Reference AskTwinToDecode(Bytes file) {
  if (!CpuPeerName()) throw NoReference("built without OpenJPH");
  std::string folder = std::filesystem::temp_directory_path() / "j2k-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw NoReference("cannot make a temporary folder");
  std::ofstream(folder + "/file", std::ios::binary).write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
  Outcome outcome = RunSelf({PeerProgram(true), folder, kReferenceFlag});
  std::filesystem::remove_all(folder);
  if (outcome.status != 0) throw NoReference("OpenJPH failed");
  std::istringstream output(std::move(outcome.output));
  Reference reference;
  for (ReferenceChannel channel; output >> channel.width >> channel.height && output.ignore();) {
    channel.samples.resize(size_t{channel.width} * channel.height);
    output.read(reinterpret_cast<char*>(channel.samples.data()), std::ssize(std::as_bytes(std::span(channel.samples))));
    reference.push_back(channel);
  }
  return reference;
}

void ActAsReference(const Workload& workload) {
  std::vector<uint8_t> bytes(workload.TotalSize());
  for (const ReferenceChannel& channel : DecodeWithOpenJph(workload.Load(bytes).at(0))) {
    std::cout << channel.width << ' ' << channel.height << '\n';
    std::cout.write(reinterpret_cast<const char*>(channel.samples.data()),
                    std::ssize(std::as_bytes(std::span(channel.samples))));
  }
}

void ActAsPeer(const Workload& workload, Operation operation, const Method& method) {
  // With the default of 8 hardware queues, its streams wait for each other.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
  alarm(static_cast<unsigned>(45 + (method.seconds * (40 + (4 * method.runs)))));
  try {
    TunePeer(workload, operation, method, {.on_best = PrintBest, .on_note = PrintNote});
  } catch (const std::exception& failure) {
    PrintNote(failure.what());
  }
}

}  // namespace j2k::bench
