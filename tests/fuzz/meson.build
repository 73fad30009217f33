executable('fuzz_readers', 'readers.cpp', dependencies: readers, link_args: '-fsanitize=fuzzer')
