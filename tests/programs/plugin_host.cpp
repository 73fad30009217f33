// Loads each named library with RTLD_LOCAL, as Python does. Calls its plugin_main() on eight
// threads and then once more, and prints that result. It does not link the driver.
#include <dlfcn.h>

#include <cstdio>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    const auto run =
        reinterpret_cast<int (*)()>(library != nullptr ? dlsym(library, "plugin_main") : nullptr);
    if (run == nullptr) return std::printf("%s\n", dlerror()), 1;
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) thread = std::jthread(run);
    threads.clear();
    std::printf("%d\n", run());
  }
}
