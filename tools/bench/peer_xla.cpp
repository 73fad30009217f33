// XLA's BFC allocator, over a range with no memory behind it.
#include "tools/bench/allocators.h"
#include "xla/tsl/framework/bfc_allocator.h"

namespace {

struct OneRange : tsl::SubAllocator {
  OneRange() : SubAllocator({}, {}) {}
  void* Alloc(size_t /*alignment*/, size_t size, size_t* received) override {
    *received = size;
    return reinterpret_cast<void*>(std::uint64_t{1} << 44);
  }
  void Free(void* /*address*/, size_t /*size*/) override {}
  bool SupportsCoalescing() const override { return false; }
};

class Xla final : public Allocator {
 public:
  explicit Xla(std::uint64_t size)
      : bfc_(std::make_unique<OneRange>(), size, "peer",
             {.allow_growth = false, .allow_retry_on_failure = false}) {}
  std::uint64_t allocate(std::uint64_t size) override {
    return reinterpret_cast<std::uint64_t>(bfc_.AllocateRaw(256, size));
  }
  void free(std::uint64_t address) override {
    bfc_.DeallocateRaw(reinterpret_cast<void*>(address));
  }

 private:
  tsl::BFCAllocator bfc_;
};

}  // namespace

std::unique_ptr<Allocator> make_xla(std::uint64_t size) { return std::make_unique<Xla>(size); }
