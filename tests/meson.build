if not clang.found()
  error('The test programs need clang++ for their kernels')
endif
subdir('sim')

# Linked against the simulator's libcuda.so.1, but with no path to it: on a machine with a card
# they get the real driver, unless LD_LIBRARY_PATH says otherwise.
on_any_driver = {
  'dependencies': [cuda_headers, dl, threads],
  'include_directories': root,
  'link_args': own_cxx_runtime + ['-L' + sim_folder, '-l:libcuda.so.1'],
  'link_depends': sim,
}
subdir('cases')
subdir('programs')

if get_option('tests')
  catch2 = dependency('catch2', include_type: 'system')
  if catch2.version().version_compare('>=3')
    catch2_main = dependency('catch2-with-main', include_type: 'system')
  else
    catch2_main = declare_dependency(
      link_with: static_library(
        'catch_main',
        'catch_main.cpp',
        dependencies: catch2,
        cpp_args: '-fno-sanitize=all',
        override_options: ['optimization=0', 'debug=false'],
      ),
    )
  endif
  subdir('core')
  subdir('behaviour')
endif
