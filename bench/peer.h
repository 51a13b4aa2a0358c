// The peer runs in a process of its own. It gets the environment that suits it there, and a crash, a hang or a
// poisoned CUDA context costs only its own figures.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bench/measure.h"
#include "bench/pixels.h"
#include "bench/rows.h"
#include "bench/workload.h"

namespace j2k::bench {

// The unlisted flag that makes this program the peer's process.
inline constexpr const char* kPeerFlag = "--as-peer";
// And the one that makes it write what OpenJPH decodes a workload's first file to.
inline constexpr const char* kReferenceFlag = "--as-reference";

// On the CPU the process is a twin of this program, with other peers built in. Their names, if it has been built.
std::optional<std::string> CpuPeerName();

// Starts that process for the row's operation, and fills in the peer's side of the row.
void MeasurePeer(const Workload& workload, const Method& method, Row& row);

// What that process does. It prints its findings as it goes, for MeasurePeer() to read.
void ActAsPeer(const Workload& workload, Operation operation, const Method& method);

// Has the twin decode a file with OpenJPH, and what the twin does then. The first throws NoReference.
Reference AskTwinToDecode(Bytes file);
void ActAsReference(const Workload& workload);

// The rest comes from the peer that was built in.

// Its name and version, if there is one.
std::optional<std::string> PeerName();

struct PeerListener {
  std::function<void(const PeerFigures&)> on_best;  // The best so far.
  std::function<void(const std::string&)> on_note;
};

void TunePeer(const Workload& workload, Operation operation, const Method& method, const PeerListener& listener);

}  // namespace j2k::bench
