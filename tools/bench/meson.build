executable('pool_bench', 'pool_bench.cpp', dependencies: core)
executable('shim_bench', 'shim_bench.cpp', kwargs: on_any_driver, link_with: support)
shared_module('empty', 'empty.cpp')
