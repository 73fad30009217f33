// `cases NAME [ARGUMENT...]` runs one small program. A program with a bug takes the word `clean`
// for its correct twin.
#pragma once

#include <dlfcn.h>

#include <functional>

#include "tests/cases/support.h"

struct Case {
  Case(const char* name, void (*body)());
};

#define CASE(name)                                  \
  void case_##name();                               \
  const Case registered_##name(#name, case_##name); \
  void case_##name()

std::string word(std::size_t position);
long long number(std::size_t position);
bool has(const std::string& wanted);
// 1 in the program with the bug, 0 in its twin.
inline unsigned bug() { return has("clean") ? 0 : 1; }

// A function by its exported name, for the variants that cuda.h hides. The case is skipped if the
// driver lacks it.
void* exported(const std::string& symbol);
template <class... Args>
CUresult call(const std::string& symbol, Args... args) {
  return reinterpret_cast<CUresult (*)(Args...)>(exported(symbol))(args...);
}

[[noreturn]] void skip(const std::string& reason);
void need_two_devices();
void enable_peer_access(CUcontext owner);

// Runs `body` in a child, which must be forked before this process starts CUDA.
int in_child(const std::function<void()>& body);
int wait_for(int child);

// For one process to hand values to another.
class Pipe {
 public:
  Pipe();
  void send(const auto& value) const { send_bytes(&value, sizeof value); }
  template <class T = int>
  T receive() const {
    T value{};
    receive_bytes(&value, sizeof value);
    return value;
  }

 private:
  void send_bytes(const void* bytes, std::size_t size) const;
  void receive_bytes(void* bytes, std::size_t size) const;

  std::array<int, 2> ends_{};
};

// Whether the function is libcuward.so's.
bool is_hook(const void* function);
CUgraphExec end_capture(CUstream stream);
CUmemAllocationProp memory_on(CUdevice device);
