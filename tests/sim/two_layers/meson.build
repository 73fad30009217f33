inner = shared_library('inner', link_whole: sim_library, link_args: own_cxx_runtime + sim_map)
shared_library(
  'cuda',
  'outer_layer.cpp',
  include_directories: root,
  dependencies: [cuda_headers, dl],
  link_with: inner,
  soversion: 1,
)
