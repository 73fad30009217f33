#pragma once

namespace cuward {

using Dlsym = void* (*)(void*, const char*);

// The C library's dlsym.
Dlsym libc_dlsym();
// The one that the program would have called: another preload's, or the C library's.
Dlsym next_dlsym();

// The real lookup, then our hook in place of its result where there is one. In lookup.cpp.
void* dlsym_with_hooks(void* handle, const char* name);
bool is_hooked_symbol(const char* name);

}  // namespace cuward
