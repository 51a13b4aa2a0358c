#include "src/runtime/block_store.h"

#include <algorithm>

#include "src/runtime/memory_source.h"

namespace j2k {
namespace {

constexpr size_t kLeastSlab = size_t{64} << 10;
constexpr size_t kMostSlab = size_t{32} << 20;
// One lent block keeps the whole of a slab that cannot be hollowed. Such a slab is therefore small on the host. From
// the driver, whose calls are slow, it is one page or a few blocks.
constexpr size_t kDriverPage = size_t{2} << 20;
constexpr size_t kFewBlocks = 8;

}  // namespace

std::optional<BlockStore::Handle> BlockStore::Lend(size_t least, size_t most, uint64_t tag) {
  if (plain_) tag = 0;
  for (auto next = shelves_.lower_bound(least); next != shelves_.end() && next->first <= most; ++next) {
    Shelf& shelf = next->second;
    const auto own = shelf.tagged.find(tag);
    Row& from = own != shelf.tagged.end() && !own->second.idle.empty() ? own->second : shelf.clean;
    if (from.idle.empty()) continue;
    const auto block = std::prev(from.idle.end());
    block->row = tag == 0 ? &shelf.clean : &shelf.tagged[tag];
    block->lent = true;
    shelf.lent.splice(shelf.lent.end(), from.idle, block);
    ++block->row->lent;
    ++block->slab->lent;
    Recount(*block->slab);
    return block;
  }
  return std::nullopt;
}

void BlockStore::TakeBack(Handle block, bool shared) noexcept {
  Shelf& shelf = *block->slab->shelf;
  --block->row->lent;
  --block->slab->lent;
  if (shared && !plain_) {
    block->row = &shelf.shared;
    ++shared_blocks_;
    shared_bytes_ += shelf.block_size;
  }
  block->lent = false;
  block->returned = ++clock_;
  block->row->idle.splice(block->row->idle.end(), shelf.lent, block);
  Recount(*block->slab);
}

// A shelf grows by an eighth at a time, so that many blocks take few allocations, and few are never used. Those few
// are a sliver of the budget, and lent blocks never keep more than an eighth of it from other sizes.
size_t BlockStore::BlocksPerSlab(size_t block_size, size_t budget) const {
  const auto shelf = shelves_.find(block_size);
  const size_t blocks = shelf != shelves_.end() ? shelf->second.blocks : 0;
  size_t bytes = std::min({std::max(blocks / 8 * block_size, kLeastSlab), kMostSlab, budget / 256});
  if (!CanHollow(block_size)) {
    const size_t most = plain_ ? kLeastSlab : std::max(kDriverPage, kFewBlocks * block_size);
    bytes = std::min({bytes, most, budget / 8 - welded_});
  }
  return std::max<size_t>(bytes / block_size, 1);
}

void BlockStore::AddSlab(std::span<uint8_t> bytes, size_t block_size) {
  std::list<Slab> added(1);
  std::list<Block> blocks;
  Slab& slab = added.front();
  slab.blocks.reserve(bytes.size() / block_size);
  // Blocks are lent from the back of a row, and so in the order of their addresses.
  for (size_t offset = 0; offset < bytes.size(); offset += block_size)
    slab.blocks.push_back(blocks.insert(blocks.begin(), {.bytes = bytes.subspan(offset, block_size), .slab = &slab}));
  Shelf& shelf = shelves_[block_size];

  // Nothing throws from here on.
  for (Block& block : blocks) block.row = &shelf.clean;
  shelf.block_size = block_size;
  shelf.blocks += blocks.size();
  shelf.clean.idle.splice(shelf.clean.idle.end(), blocks);
  slab.bytes = bytes;
  slab.shelf = &shelf;
  slab.self = added.begin();
  busy_slabs_.splice(busy_slabs_.end(), added);
  held_ += bytes.size();
  welded_ += WeldedBytes(slab);
  Recount(slab);
}

bool BlockStore::Refill(size_t block_size) noexcept {
  const auto shelf = shelves_.find(block_size);
  if (shelf == shelves_.end() || shelf->second.hollow.idle.empty()) return false;
  const auto block = shelf->second.hollow.idle.begin();
  Move(block, shelf->second.clean);
  --block->slab->hollow;
  held_ += block_size;
  Recount(*block->slab);
  return true;
}

void BlockStore::Settle(uint64_t time) noexcept {
  for (auto& entry : shelves_) {
    Shelf& shelf = entry.second;
    const auto settle = [&](Row& row) {
      size_t count = 0;
      for (; !row.idle.empty() && row.idle.front().returned <= time; ++count) Move(row.idle.begin(), shelf.clean);
      return count;
    };
    const size_t shared = settle(shelf.shared);
    shared_blocks_ -= shared;
    shared_bytes_ -= shared * shelf.block_size;
    for (auto& [tag, row] : shelf.tagged) settle(row);
    std::erase_if(shelf.tagged, [](const auto& row) { return row.second.idle.empty() && row.second.lent == 0; });
  }
}

bool BlockStore::HasUncleanBlock(size_t least) const {
  return std::any_of(shelves_.lower_bound(least), shelves_.end(), [](const auto& shelf) {
    return !shelf.second.shared.idle.empty() ||
           std::ranges::any_of(shelf.second.tagged, [](const auto& row) { return !row.second.idle.empty(); });
  });
}

bool BlockStore::OldestIsClean() const {
  const Slab& slab = idle_slabs_.front();
  return plain_ || std::ranges::all_of(slab.blocks, [&](Handle block) { return block->row == &slab.shelf->clean; });
}

std::span<uint8_t> BlockStore::GiveUpOldest() noexcept {
  Slab& slab = idle_slabs_.front();
  if (slab.lent != 0) {
    Hollow(slab);
    return {};
  }
  const std::span<uint8_t> bytes = slab.bytes;
  const size_t block_size = slab.shelf->block_size;
  welded_ -= WeldedBytes(slab);
  for (const Handle block : slab.blocks) block->row->idle.erase(block);
  slab.shelf->blocks -= slab.blocks.size();
  if (slab.shelf->blocks == 0) shelves_.erase(block_size);
  held_ -= slab.idle_bytes;
  idle_ -= slab.idle_bytes;
  idle_slabs_.pop_front();
  return bytes;
}

bool BlockStore::CanHollow(size_t block_size) const { return plain_ && block_size % PageSize() == 0; }

size_t BlockStore::WeldedBytes(const Slab& slab) const {
  return slab.blocks.size() > 1 && !CanHollow(slab.shelf->block_size) ? slab.bytes.size() : 0;
}

void BlockStore::Move(Handle block, Row& to) noexcept {
  to.idle.splice(to.idle.end(), block->row->idle, block);
  block->row = &to;
}

// Brings a slab's idle bytes up to date, and lists it as the last to have been used.
void BlockStore::Recount(Slab& slab) noexcept {
  const size_t block_size = slab.shelf->block_size;
  const size_t bytes =
      slab.lent == 0 || CanHollow(block_size) ? (slab.blocks.size() - slab.lent - slab.hollow) * block_size : 0;
  std::list<Slab>& to = bytes != 0 ? idle_slabs_ : busy_slabs_;
  to.splice(to.end(), slab.idle_bytes != 0 ? idle_slabs_ : busy_slabs_, slab.self);
  idle_ = idle_ - slab.idle_bytes + bytes;
  slab.idle_bytes = bytes;
}

void BlockStore::Hollow(Slab& slab) noexcept {
  Shelf& shelf = *slab.shelf;
  const auto is_idle = [&](size_t i) {
    return i < slab.blocks.size() && !slab.blocks[i]->lent && slab.blocks[i]->row == &shelf.clean;
  };
  for (size_t i = 0; i < slab.blocks.size(); ++i) {
    const size_t first = i;
    for (; is_idle(i); ++i) Move(slab.blocks[i], shelf.hollow);
    if (i == first) continue;
    DiscardPages(slab.bytes, slab.bytes.subspan(first * shelf.block_size, (i - first) * shelf.block_size));
    slab.hollow += i - first;
  }
  held_ -= slab.idle_bytes;
  Recount(slab);
}

}  // namespace j2k
