// Places what a wave needs to make its block jobs from templates. The placer calls it for each part of the arena.
#pragma once

#include "src/wave/bundler.h"

namespace j2k {

class TemplatePlacer {
 public:
  // `total` counts the entries of all tables.
  TemplatePlacer(TableList tables, const JobTables::Offsets& total, ArenaCursor& cursor, WaveLayout& layout,
                 Placement& placement)
      : tables_(tables), total_(total), cursor_(cursor), layout_(layout), placement_(placement) {}

  // Finds the wave's templates, and adds the classes of the blocks that it encodes to `coding`.
  void Collect(ClassList& coding);

  void PlaceResults();      // These are read back.
  void PlaceTileResults();  // These are both written and read back.
  void PlaceTables();       // These are written.
  void PlaceKept();         // These must last until the output is made.
  void PlaceZeros();
  void PlaceScratch();

 private:
  template <class Entry>
  void Collect(std::vector<Entry> JobTables::* list, ClassList& decoding, ClassList& coding);

  TableList tables_;
  const JobTables::Offsets& total_;
  ArenaCursor& cursor_;
  WaveLayout& layout_;
  Placement& placement_;
  std::vector<BlockClass> decoding_;
};

}  // namespace j2k
