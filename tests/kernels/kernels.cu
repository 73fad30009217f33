// The test kernels as a card runs them.
#define KERNEL __attribute__((global))
#define DEVICE __attribute__((device)) inline

template <class T>
DEVICE T* at(unsigned long long address) {
  return reinterpret_cast<T*>(address);
}

DEVICE unsigned thread_index() {
  return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
         __nvvm_read_ptx_sreg_tid_x();
}

DEVICE unsigned thread_count() {
  return __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
}

DEVICE void keep_waiting() { __nvvm_membar_sys(); }

DEVICE long long cycles() {
  long long now = 0;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(now));
  return now;
}

DEVICE void pass_time(unsigned microseconds) {
  for (const long long end = cycles() + 1500LL * microseconds; cycles() < end;) {
  }
}

template <class T>
DEVICE T add(T a, T b) {
  return a + b;
}

#include "tests/kernels/kernels.h"
