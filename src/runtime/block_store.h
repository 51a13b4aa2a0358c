// The books of one pool: which of its blocks are lent, which lie idle, and what may still be using those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace j2k {

// A slab is one allocation, cut into blocks of one size. A shelf has all the blocks of a size, in rows by their tag.
// An idle block is clean once no work can be using it, and hollow once its pages have gone back to the system.
//
// Lending a block and taking it back cost the same however many there are. The store neither locks nor allocates
// slabs; Pools does both.
class BlockStore {
 private:
  struct Row;
  struct Slab;

 public:
  struct Block {
    std::span<uint8_t> bytes;
    Slab* slab = nullptr;
    Row* row = nullptr;  // Where it lies, or will lie when it comes back.
    bool lent = false;
    uint64_t returned = 0;  // When it came back, by clock().
  };
  using Handle = std::list<Block>::iterator;

  // `plain` is as MemorySource::IsPlain() says.
  explicit BlockStore(bool plain) : plain_(plain) {}
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;

  // The smallest idle block of `least` to `most` bytes that is clean or was last lent under `tag`.
  std::optional<Handle> Lend(size_t least, size_t most, uint64_t tag);
  // With `shared`, work on any stream may still be using the block, and no tag will do to get it again.
  void TakeBack(Handle block, bool shared) noexcept;

  // How many blocks a new slab should have.
  [[nodiscard]] size_t BlocksPerSlab(size_t block_size, size_t budget) const;
  void AddSlab(std::span<uint8_t> bytes, size_t block_size);
  // Makes a hollow block clean, if there is one of this size.
  bool Refill(size_t block_size) noexcept;

  // Rises with each block that comes back.
  [[nodiscard]] uint64_t clock() const { return clock_; }
  // Makes clean the blocks that came back up to this time, as all the work of that time has ended.
  void Settle(uint64_t time) noexcept;

  // Whether some idle block of at least this size is not clean.
  [[nodiscard]] bool HasUncleanBlock(size_t least) const;

  // These two are about the slab that has been idle longest, and need idle_bytes() > 0.
  [[nodiscard]] bool OldestIsClean() const;
  // Makes its idle blocks hollow if others are lent, and gives nothing. Otherwise it gives the slab, to be freed.
  std::span<uint8_t> GiveUpOldest() noexcept;

  [[nodiscard]] size_t held_bytes() const { return held_; }
  // The bytes that could be given up. The rest are lent, or share a slab that cannot be freed in part with some that
  // are.
  [[nodiscard]] size_t idle_bytes() const { return idle_; }
  [[nodiscard]] size_t shared_blocks() const { return shared_blocks_; }
  [[nodiscard]] size_t shared_bytes() const { return shared_bytes_; }

 private:
  struct Row {
    std::list<Block> idle;  // In the order that they came back.
    size_t lent = 0;
  };

  struct Shelf {
    size_t block_size = 0;
    size_t blocks = 0;
    std::list<Block> lent;
    Row clean;
    Row shared;
    Row hollow;
    std::map<uint64_t, Row> tagged;
  };

  struct Slab {
    std::span<uint8_t> bytes;
    Shelf* shelf = nullptr;
    std::vector<Handle> blocks;  // By address.
    size_t lent = 0;
    size_t hollow = 0;
    size_t idle_bytes = 0;  // Its part of `idle_`.
    std::list<Slab>::iterator self;
  };

  [[nodiscard]] bool CanHollow(size_t block_size) const;
  [[nodiscard]] size_t WeldedBytes(const Slab& slab) const;
  static void Move(Handle block, Row& to) noexcept;
  void Recount(Slab& slab) noexcept;
  void Hollow(Slab& slab) noexcept;

  bool plain_;
  std::map<size_t, Shelf> shelves_;
  std::list<Slab> idle_slabs_;  // Those with idle bytes, the longest unused first.
  std::list<Slab> busy_slabs_;
  uint64_t clock_ = 0;
  size_t held_ = 0;
  size_t idle_ = 0;
  size_t welded_ = 0;  // In slabs of several blocks that can only be freed whole.
  size_t shared_blocks_ = 0;
  size_t shared_bytes_ = 0;
};

}  // namespace j2k
