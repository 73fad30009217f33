elfutils = [dependency('libdw', include_type: 'system'), dependency('libelf', include_type: 'system')]

readers_library = static_library(
  'readers',
  'cli/io.cpp',
  'cli/records.cpp',
  'cli/replayer.cpp',
  'cli/trace_reader.cpp',
  dependencies: core,
)
readers = declare_dependency(link_with: readers_library, dependencies: core)

command = executable(
  'cuward',
  'cli/arguments.cpp',
  'cli/doctor.cpp',
  'cli/exports.cpp',
  'cli/main.cpp',
  'cli/manual.cpp',
  'cli/page.cpp',
  'cli/page_trace.cpp',
  'cli/probe.cpp',
  'cli/program_check.cpp',
  'cli/replay.cpp',
  'cli/report.cpp',
  'cli/run.cpp',
  'cli/supervisor.cpp',
  'cli/symbolizer.cpp',
  custom_target(input: 'cli/page.css', output: 'page_css.inc', command: embed, capture: true),
  cpp_args: [
    '-DCUWARD_VERSION="@0@"'.format(meson.project_version()),
    '-DCUWARD_LIB_FROM_BIN="@0@"'.format(lib_from_bin),
  ],
  dependencies: [readers, elfutils, cuda_headers, dl],
  # The binary tarball and the GPU bundle keep libdw there. RPATH also serves libdw's own needs.
  link_args: own_cxx_runtime + ['-Wl,--disable-new-dtags'],
  build_rpath: '$ORIGIN/../lib/cuward',
  install_rpath: '$ORIGIN/../lib/cuward',
  install: true,
)

if meson.can_run_host_binaries()
  custom_target(
    output: 'cuward.1',
    command: [command, 'help', 'man'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  custom_target(
    output: 'cuward.bash',
    command: [command, 'help', 'bash'],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endif
