// Libraries that lean on the loader, built several times with different macros.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <stdexcept>
#include <thread>

extern "C" {

#if defined(LOWER)
int depth() { return 41; }
int right_depth() { return 42; }

#elif defined(UPPER)
int right_depth();

// Finds the next definition of its own symbol.
int depth() {
  const auto next = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "depth"));
  return next == nullptr ? -1 : next == depth ? -2 : next() + 1;
}

int plugin_main() {
  for (int i = 0; i < 1000; ++i) {
    if (depth() != right_depth()) _exit(3);
  }
  return depth();
}

#elif defined(BY_RUNPATH)
// Only this library's own RUNPATH leads to the other.
int plugin_main() {
  void* library = dlopen("liblower.so", RTLD_NOW);
  return library != nullptr ? reinterpret_cast<int (*)()>(dlsym(library, "depth"))() : -1;
}

#elif defined(THROWER)
int plugin_main() {
  struct Counted {
    int& count;
    ~Counted() { ++count; }
  };
  int unwound = 0;
  std::thread([&] {
    const Counted outer{unwound};
    try {
      const Counted inner{unwound};
      throw std::runtime_error("thrown");
    } catch (const std::runtime_error&) {
      pthread_exit(nullptr);
    }
  }).join();
  return unwound;
}
#endif
}
