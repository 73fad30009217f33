// Stream-ordered pools, which grow in steps of 32 MiB and shrink at synchronisations.
#include "tests/sim/api.h"

struct CUmemPoolHandle_st {
  CUdevice device = 0;
  bool on_host = false;
  sim::Bytes reserved = 0;
  sim::Bytes used = 0;
  sim::Bytes threshold = 0;
};

namespace sim {
namespace {

using Pool = CUmemPoolHandle_st;

std::list<Pool>& pools() {
  static auto& all = *new std::list<Pool>;
  return all;
}

Bytes in_steps(Bytes size) { return align_up(size, 32 * MiB); }

void set_reserved(Pool& pool, Bytes reserved) {
  if (!pool.on_host) state().devices[pool.device].used += reserved - pool.reserved;
  pool.reserved = reserved;
}

CUresult trim(Pool* pool, size_t kept) {
  set_reserved(*pool, in_steps(std::max<Bytes>(pool->used, std::min<Bytes>(kept, pool->reserved))));
  return CUDA_SUCCESS;
}

CUresult default_pool(CUmemoryPool* pool, CUdevice device) {
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUmemoryPool& standard = state().devices[device].default_pool;
  if (standard == nullptr) standard = &pools().emplace_back(Pool{device});
  return put(pool, standard);
}

CUresult create_pool(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  const CUmemLocation& location = properties->location;
  const bool on_host = location.type != CU_MEM_LOCATION_TYPE_DEVICE;
  return put(pool, &pools().emplace_back(Pool{on_host ? 0 : location.id, on_host}));
}

CUresult destroy_pool(Pool* pool) {
  pool->threshold = 0;
  return trim(pool, 0);
}

CUresult get_pool_attribute(Pool* pool, CUmemPool_attribute attribute, void* value) {
  auto* number = static_cast<cuuint64_t*>(value);
  if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) return put(number, pool->reserved);
  if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT) return put(number, pool->used);
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult set_pool_attribute(Pool* pool, CUmemPool_attribute attribute, void* value) {
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_INVALID_VALUE;
  pool->threshold = *static_cast<cuuint64_t*>(value);
  return CUDA_SUCCESS;
}

CUresult allocate_from(CUdeviceptr* address, size_t size, Pool* pool, CUstream handle) {
  std::shared_ptr<Stream> stream;
  TRY(find_stream(handle, stream));
  if (stream->capture != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
  if (size == 0) return put(address, 0);
  if (pool == nullptr) TRY(default_pool(&pool, stream->context->device));
  const Bytes needed = std::max(pool->reserved, in_steps(pool->used + size));
  if (size > card_memory() || !has_room(pool->device, needed - pool->reserved)) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  TRY(put(address, reserve_addresses(size)));
  set_reserved(*pool, needed);
  pool->used += size;
  add_allocation({*address, size, MemoryKind::async, nullptr, pool->device,
                  std::make_shared<Storage>(size, nullptr)})
      .pool = pool;
  return CUDA_SUCCESS;
}

CUresult allocate_async(CUdeviceptr* address, size_t size, CUstream handle) {
  return allocate_from(address, size, nullptr, handle);
}

CUresult free_async(CUdeviceptr address, CUstream handle) {
  std::shared_ptr<Stream> stream;
  TRY(find_stream(handle, stream));
  if (address == 0) return CUDA_SUCCESS;
  Allocation* allocation = allocation_at(address);
  if (allocation == nullptr || allocation->begin != address || allocation->freed ||
      stream->capture != nullptr ||
      (allocation->kind != MemoryKind::device && allocation->kind != MemoryKind::async)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  TRY(enqueue(handle, [address, id = allocation->buffer_id] {
    const Allocation* still = allocation_at(address);
    if (still != nullptr && still->buffer_id == id) remove_allocation(address);
    return true;
  }));
  allocation->freed = true;
  return_to_pool(*allocation);
  return CUDA_SUCCESS;
}

}  // namespace

void return_to_pool(Allocation& allocation) {
  if (allocation.pool != nullptr) allocation.pool->used -= allocation.size;
}

void shrink_pools() {
  for (Pool& pool : pools()) trim(&pool, pool.threshold);
}

PLAIN(cuDeviceGetDefaultMemPool, 11020, driver, default_pool)
PLAIN(cuDeviceGetMemPool, 11020, driver, default_pool)
PLAIN(cuMemPoolCreate, 11020, driver, create_pool)
PLAIN(cuMemPoolDestroy, 11020, driver, destroy_pool)
PLAIN(cuMemPoolTrimTo, 11020, driver, trim)
PLAIN(cuMemPoolGetAttribute, 11020, driver, get_pool_attribute)
PLAIN(cuMemPoolSetAttribute, 11020, driver, set_pool_attribute)
PTSZ(cuMemAllocAsync, cuMemAllocAsync, 11020, driver, allocate_async)
PTSZ(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, 11020, driver, allocate_from)
PTSZ(cuMemFreeAsync, cuMemFreeAsync, 11020, driver, free_async)

}  // namespace sim
