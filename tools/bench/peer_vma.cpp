// Vulkan Memory Allocator's virtual block, with the mutex and the address map that it lacks.
#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#include <vma/vk_mem_alloc.h>

#include <mutex>
#include <unordered_map>

#include "tools/bench/allocators.h"

namespace {

class Vma final : public Allocator {
 public:
  explicit Vma(std::uint64_t size) {
    const VmaVirtualBlockCreateInfo info{.size = size};
    vmaCreateVirtualBlock(&info, &block_);
  }

  ~Vma() override {
    vmaClearVirtualBlock(block_);
    vmaDestroyVirtualBlock(block_);
  }

  std::uint64_t allocate(std::uint64_t size) override {
    const VmaVirtualAllocationCreateInfo info{.size = (size + 255) / 256 * 256, .alignment = 256};
    VmaVirtualAllocation allocation{};
    VkDeviceSize offset = 0;
    const std::lock_guard lock(mutex_);
    if (vmaVirtualAllocate(block_, &info, &allocation, &offset) != VK_SUCCESS) return 0;
    by_address_[kBase + offset] = allocation;
    return kBase + offset;
  }

  void free(std::uint64_t address) override {
    const std::lock_guard lock(mutex_);
    vmaVirtualFree(block_, by_address_.extract(address).mapped());
  }

 private:
  static constexpr std::uint64_t kBase = std::uint64_t{1} << 44;

  VmaVirtualBlock block_{};
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, VmaVirtualAllocation> by_address_;
};

}  // namespace

std::unique_ptr<Allocator> make_vma(std::uint64_t size) { return std::make_unique<Vma>(size); }
