// A preload that shows which of cuward's hooks NVIDIA's real runtime has been given. That runtime
// cannot run on the simulator, but it looks its entry points up first, and keeps them in its data.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

namespace {

int holds_pointer(dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
  if (*module->dlpi_name != '\0' && std::strstr(module->dlpi_name, "libcudart") == nullptr)
    return 0;
  for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
    const std::span words(reinterpret_cast<void**>((module->dlpi_addr + header.p_vaddr) / 8 * 8),
                          header.p_memsz / 8);
    if (std::count(words.begin(), words.end(), wanted) != 0) return 1;
  }
  return 0;
}

[[gnu::destructor]] void take_census() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return;
  for (const char* name :
       {"cuInit", "cuMemAlloc_v2", "cuMemFree_v2", "cuDevicePrimaryCtxReset", "cuMemcpyHtoD_v2",
        "cuMemcpyHtoD_v2_ptds", "cuLaunchKernel", "cuStreamBeginCapture_v2", "cuIpcGetMemHandle"}) {
    void* function = dlsym(driver, name);
    Dl_info info{};
    const bool is_hook =
        dladdr(function, &info) != 0 && std::strstr(info.dli_fname, "libcuward") != nullptr;
    if (is_hook && dl_iterate_phdr(holds_pointer, function) != 0) std::printf("holds %s\n", name);
  }
}

}  // namespace
