shared_library('cuda', link_whole: sim_library, soversion: 1, link_args: own_cxx_runtime + old_map)
