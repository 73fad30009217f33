// Allocations and pointer queries. Device addresses are mapped to nothing in this process.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/sim/api.h"

namespace sim {
namespace {

std::map<Bytes, std::vector<CUdeviceptr>>& spare_addresses() {
  static auto& spare = *new std::map<Bytes, std::vector<CUdeviceptr>>;
  return spare;
}

unsigned char* map_bytes(Bytes size, int file) {
  const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) abort();
  return static_cast<unsigned char*>(memory);
}

void free_bytes(const Storage& storage) {
  if (storage.mapped) {
    munmap(storage.bytes, storage.size);
  } else {
    free(storage.bytes);
  }
}

CUresult allocate(CUdeviceptr* address, Bytes size, MemoryKind kind) {
  if (address == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  TRY(refuse_if_unsafe());
  const CUdevice device = current()->device;
  const bool on_card = kind == MemoryKind::device;
  if (on_card ? !has_room(device, size) : size > 4 * card_memory()) return CUDA_ERROR_OUT_OF_MEMORY;
  auto storage = std::make_shared<Storage>(on_card ? size : align_up(size, 128 * 1024),
                                           on_card ? &state().devices[device] : nullptr);
  *address = on_card ? reserve_addresses(size) : reinterpret_cast<CUdeviceptr>(storage->bytes);
  add_allocation({*address, size, kind, current(), device, storage});
  return CUDA_SUCCESS;
}

CUresult allocate_linear(CUdeviceptr* address, size_t size) {
  return allocate(address, size, MemoryKind::device);
}

CUresult allocate_pitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                        unsigned /*element*/) {
  TRY(put(pitch, align_up(width, 512)));
  return allocate_linear(address, *pitch * height);
}

CUresult allocate_managed(CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  return allocate(address, size, MemoryKind::managed);
}

CUresult allocate_host(void** address, size_t size) {
  CUdeviceptr begin = 0;
  TRY(allocate(&begin, size, MemoryKind::host));
  return put(address, reinterpret_cast<void*>(begin));
}

CUresult host_alloc(void** address, size_t size, unsigned /*flags*/) {
  return allocate_host(address, size);
}

CUresult host_device_pointer(CUdeviceptr* device, void* host, unsigned /*flags*/) {
  const auto address = reinterpret_cast<CUdeviceptr>(host);
  return allocation_at(address) != nullptr ? put(device, address) : CUDA_ERROR_INVALID_VALUE;
}

// Waits for the owner, and for every context that can reach its memory.
CUresult free_one_of(CUdeviceptr address, std::initializer_list<MemoryKind> kinds) {
  if (address == 0) return CUDA_SUCCESS;
  Allocation* allocation = allocation_at(address);
  if (allocation == nullptr || allocation->begin != address || allocation->freed ||
      std::count(kinds.begin(), kinds.end(), allocation->kind) == 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  TRY(refuse_if_unsafe());
  if (Context* owner = allocation->context) {
    for (Context* other : live_contexts()) {
      if (other->can_access.contains(owner)) wait(fence_of(*other), *other);
    }
    TRY(wait(fence_of(*owner), *owner));
  } else {
    for (Context* other : live_contexts()) wait(fence_of(*other), *other);
    return_to_pool(*allocation);
  }
  remove_allocation(address);
  return CUDA_SUCCESS;
}

CUresult free_device(CUdeviceptr address) {
  return free_one_of(address, {MemoryKind::device, MemoryKind::managed, MemoryKind::async});
}

CUresult free_host(void* address) {
  return free_one_of(reinterpret_cast<CUdeviceptr>(address), {MemoryKind::host});
}

CUresult get_info(size_t* free, size_t* total) {
  put(free, card_memory() - state().devices[current()->device].used);
  put(total, card_memory());
  return CUDA_SUCCESS;
}

const Allocation* queried(CUdeviceptr address) {
  const Allocation* allocation = allocation_at(address);
  const bool is_inside = allocation != nullptr && address - allocation->begin < allocation->size;
  return is_inside && !allocation->freed ? allocation : nullptr;
}

CUresult address_range(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  const Allocation* allocation = queried(address);
  if (allocation == nullptr) return CUDA_ERROR_NOT_FOUND;
  put(base, allocation->begin);
  put(size, allocation->size);
  return CUDA_SUCCESS;
}

// With no allocation, writes a null of the attribute's size.
CUresult write_attribute(void* out, CUpointer_attribute attribute, const Allocation* found,
                         CUdeviceptr address) {
  const auto write = [&](auto value) {
    return put(static_cast<decltype(value)*>(out), found != nullptr ? value : decltype(value){});
  };
  const Allocation a = found != nullptr ? *found : Allocation{};
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return write(a.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(a.kind == MemoryKind::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return write(address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return write(a.buffer_id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return write(a.kind == MemoryKind::managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return write(a.device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return write(a.begin);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return write(a.size);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult pointer_attribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  const Allocation* allocation = queried(address);
  if (allocation == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return write_attribute(out, attribute, allocation, address);
}

CUresult pointer_attributes(unsigned count, CUpointer_attribute* attributes, void** out,
                            CUdeviceptr address) {
  for (unsigned i = 0; i < count; ++i) {
    TRY(write_attribute(out[i], attributes[i], queried(address), address));
  }
  return CUDA_SUCCESS;
}

}  // namespace

Storage::Storage(Bytes size, Device* charged_to)
    : size(align_up(size, 512)), device(charged_to), mapped(size > 64 * cuward::KiB) {
  bytes = mapped ? map_bytes(this->size, -1) : static_cast<unsigned char*>(calloc(this->size, 1));
  if (device != nullptr) device->used += charged_size(size);
}

Storage::~Storage() {
  free_bytes(*this);
  if (file >= 0) close(file);
  if (device != nullptr) device->used -= charged_size(size);
}

void Storage::share() {
  const bool is_new = file < 0;
  if (is_new) file = memfd_create("cusim", MFD_CLOEXEC);
  if (is_new && ftruncate(file, static_cast<off_t>(size)) != 0) abort();
  unsigned char* shared = map_bytes(size, file);
  if (is_new) std::memcpy(shared, bytes, size);
  free_bytes(*this);
  bytes = shared;
  mapped = true;
}

Bytes charged_size(Bytes size) { return align_up(size, size > MiB ? 2 * MiB : 512); }

bool has_room(CUdevice device, Bytes size) {
  return size <= card_memory() &&
         charged_size(size) <= card_memory() - state().devices[device].used;
}

// Addresses come back as soon as they can, as on a card.
CUdeviceptr reserve_addresses(Bytes size) {
  static CUdeviceptr next = CUdeviceptr{0x2000} << 32;
  std::vector<CUdeviceptr>& spare = spare_addresses()[charged_size(size)];
  if (spare.empty()) {
    next = align_up(next, size > MiB ? 2 * MiB : 512);
    spare.push_back(next);
    next += charged_size(size);
  }
  const CUdeviceptr begin = spare.back();
  spare.pop_back();
  return begin;
}

void release_addresses(CUdeviceptr begin, Bytes size) {
  spare_addresses()[charged_size(size)].push_back(begin);
}

Allocation& add_allocation(Allocation allocation) {
  allocation.buffer_id = ++state().last_id;
  const CUdeviceptr begin = allocation.begin;
  return state().allocations[begin] = std::move(allocation);
}

void remove_allocation(CUdeviceptr begin) {
  const auto node = state().allocations.extract(begin);
  const MemoryKind kind = node ? node.mapped().kind : MemoryKind::host;
  if (kind == MemoryKind::device || kind == MemoryKind::async || kind == MemoryKind::imported) {
    release_addresses(begin, node.mapped().size);
  }
}

// As on a card, a kernel can touch the padding up to 512 bytes.
Allocation* allocation_at(CUdeviceptr address) {
  const auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return address - allocation.begin < align_up(allocation.size, 512) ? &allocation : nullptr;
}

unsigned char* bytes_at(CUdeviceptr address, Bytes size) {
  const Allocation* allocation = allocation_at(address);
  if (allocation == nullptr) return nullptr;
  const Bytes offset = address - allocation->begin;
  return size <= align_up(allocation->size, 512) - offset ? allocation->storage->bytes + offset
                                                          : nullptr;
}

V2(cuMemAlloc, 3020, context, allocate_linear)
V2(cuMemAllocPitch, 3020, context, allocate_pitch)
PLAIN(cuMemAllocManaged, 6000, context, allocate_managed)
V2(cuMemAllocHost, 3020, context, allocate_host)
PLAIN(cuMemHostAlloc, 2020, context, host_alloc)
V2(cuMemHostGetDevicePointer, 3020, context, host_device_pointer)
V2(cuMemFree, 3020, driver, free_device)
PLAIN(cuMemFreeHost, 2000, driver, free_host)
V2(cuMemGetInfo, 3020, context, get_info)
V2(cuMemGetAddressRange, 3020, context, address_range)
PLAIN(cuPointerGetAttribute, 4000, driver, pointer_attribute)
PLAIN(cuPointerGetAttributes, 7000, driver, pointer_attributes)

}  // namespace sim
