// Deals code-blocks to warps, so that the lanes of a warp have like work.
#pragma once

#include <vector>

#include "src/wave/wave.h"

namespace j2k {

// Sorts the tables' blocks into bundles, and gives those their scratch memory. The work of a classic block that is to
// be encoded is known only on the device, which sorts those, so here they are only counted by class.
void MakeBundles(JobTables& tables, bool encodes_classic);

// Adds up the blocks of each class.
class ClassList {
 public:
  void Add(const BlockClass& more);
  // Gives the classes by their numbers.
  [[nodiscard]] std::vector<BlockClass> Sorted() &&;

 private:
  std::array<uint16_t, kClassicClasses> places_{};  // Counted from 1.
  std::vector<BlockClass> classes_;
};

// Gives the class of a block to encode, with a count of 1.
BlockClass ClassOfOne(const EncodeJob& job, bool classic);

// Lines up the classes of blocks to encode, and cuts each into bundles. Both results are empty if there are none.
// `class_starts` gets two tables: the `class_starts` of ClassicParams, and then its `class_places`.
void BundleClasses(std::span<const BlockClass> classes, std::vector<uint32_t>& class_starts,
                   std::vector<Bundle>& bundles);

}  // namespace j2k
