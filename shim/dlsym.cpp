// Our dlsym. It may be called before any constructor has run, by a sanitizer's runtime for one, so
// this file is never instrumented and calls nothing until it sees a name like the driver's.
#include "shim/dlsym.h"

#include <dlfcn.h>

namespace cuward {
namespace {

Dlsym libc_function;
Dlsym next_function;

}  // namespace

Dlsym libc_dlsym() {
  Dlsym found = __atomic_load_n(&libc_function, __ATOMIC_RELAXED);
  if (found != nullptr) return found;
#ifdef __x86_64__
  found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
#else
  found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17"));
#endif
  __atomic_store_n(&libc_function, found, __ATOMIC_RELAXED);
  return found;
}

Dlsym next_dlsym() {
  Dlsym found = __atomic_load_n(&next_function, __ATOMIC_RELAXED);
  if (found != nullptr) return found;
  found = reinterpret_cast<Dlsym>(libc_dlsym()(RTLD_NEXT, "dlsym"));
  __atomic_store_n(&next_function, found, __ATOMIC_RELAXED);
  return found;
}

// The answers to RTLD_NEXT and RTLD_DEFAULT depend on the caller, so those are never touched.
extern "C" [[gnu::used]] Dlsym cuward_choose_dlsym(void* handle, const char* name) {
  if (handle == RTLD_NEXT || handle == RTLD_DEFAULT || name == nullptr) return next_dlsym();
  const bool is_alike = (name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v');
  return is_alike && is_hooked_symbol(name) ? dlsym_with_hooks : next_dlsym();
}

}  // namespace cuward

// It jumps to the chosen function, so that the C library still sees the real caller's return
// address. A tail call in C++ is only a jump at some optimisation levels.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, %function
  .p2align 4
dlsym:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call cuward_choose_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
)"
#elif defined(__aarch64__)
    R"(
  hint 34
  stp x29, x30, [sp, -32]!
  .cfi_def_cfa_offset 32
  .cfi_offset 29, -32
  .cfi_offset 30, -24
  stp x0, x1, [sp, 16]
  bl cuward_choose_dlsym
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_restore 29
  .cfi_restore 30
  .cfi_def_cfa_offset 0
  br x16
)"
#else
#error "cuward runs on x86-64 and aarch64"
#endif
    R"(
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
