// What the pool benchmark asks of cuward's pool and of each peer.
#pragma once

#include <cstdint>
#include <memory>

class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual std::uint64_t allocate(std::uint64_t size) = 0;
  virtual void free(std::uint64_t address) = 0;
};

// Each serves one range of `size` bytes, at 256-byte alignment, and is safe for threads. A peer is
// null unless its file is linked in.
std::unique_ptr<Allocator> make_cuward(std::uint64_t size);
[[gnu::weak]] std::unique_ptr<Allocator> make_xla(std::uint64_t size);
[[gnu::weak]] std::unique_ptr<Allocator> make_vma(std::uint64_t size);
