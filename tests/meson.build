suites = {
  'api': ['loan', 'pool', 'view'],
  'kernels': ['allocation', 'primitives', 'rays', 'threads'],
  'elements': ['buffers', 'calibration', 'clouds', 'compatibility', 'consensus', 'decode', 'deproject',
    'depthfilter', 'detect', 'encode', 'errors', 'faults', 'footage', 'gpu', 'grids', 'importers',
    'luma', 'mistakes', 'motionsum', 'multicamera', 'neighborlists', 'neighbors', 'networks',
    'orientation', 'pointfiles', 'pointwarnings', 'rectified', 'registered', 'remote', 'render', 'rgbd',
    'rigtool', 'testsrc', 'voxelize'],
  'runtime': ['gaps', 'latelinks', 'logging', 'outputs', 'properties', 'resets', 'synchronizer'],
}

test_sources = files('support/main.c', 'support/cells.c', 'support/data.c', 'support/geometry.c', 'support/run.c',
  'support/results.c', 'support/subjects.c', 'support/app.c', 'support/repeater.c', 'support/tsan.c')
test_sources += files('support/rigs.c')
test_sources += files('harness/harness.c', 'harness/inputs.c', 'harness/table.c', 'harness/camera.c', 'harness/core.c',
  'harness/depth.c', 'harness/detect.c', 'harness/grid.c', 'harness/motion.c', 'harness/points.c', 'harness/render.c',
  'harness/voxelize.c')
foreach folder, names : suites
  foreach name : names
    test_sources += files(folder / name + '.c')
  endforeach
endforeach

# One program, so that it is one file to take to a machine with a GPU.
test_program = executable('depth-tests', test_sources,
  dependencies: [gstdepth_dep, gst_app_dep, dependency('gstreamer-check-1.0', version: gst_version)])

test_env = {
  'G_TEST_SRCDIR': meson.current_source_dir(),
  'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
  'GST_REGISTRY_FORK': 'no',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  'TSAN_OPTIONS': 'ignore_noninstrumented_modules=1:detect_deadlocks=0',
  'G_SLICE': 'always-malloc',
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
}
# The first run loads every plugin on the system to list it, and some of those leak.
test('registry', test_program, args: ['-l'], env: test_env + {'ASAN_OPTIONS': 'detect_leaks=0'},
  depends: plugin, priority: 1, is_parallel: false, timeout: 300)
foreach folder, names : suites
  foreach name : names
    test(name, test_program, args: ['--tap', '-p', '/' + name], suite: folder, protocol: 'tap',
      env: test_env + (name == 'faults' ? {'GST_TRACERS': 'leaks'} : {}), depends: plugin, timeout: 1800)
  endforeach
endforeach
# It goes on after a failure, so that one run shows every operator that differs.
test('harness', test_program, args: ['--tap', '--keep-going', '-p', '/harness'], suite: 'harness', protocol: 'tap',
  env: test_env, depends: plugin, timeout: 1800)

# These run many processes against the clock, so nothing runs beside them.
foreach name : ['cameras', 'clouds']
  test('network-' + name, find_program('network' / name + '.sh'), suite: 'network',
    env: test_env + {'NETLAUNCH': netlaunch.full_path()}, depends: [plugin, netlaunch],
    is_parallel: false, timeout: 900)
endforeach

# The rest try the build as a user would: through Python, the examples and the manual's commands.
if has_python and get_option('examples')
  user_env = environment(test_env)
  user_env.set('GST_DEPTH_BUILD', meson.project_build_root())
  user_env.prepend('GI_TYPELIB_PATH', meson.project_build_root() / 'include')
  user_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'common')
  user_env.prepend('PKG_CONFIG_PATH', meson.project_build_root() / 'meson-uninstalled')
  user_env.prepend('PYTHONPATH', meson.project_build_root() / 'python')
  user_env.prepend('PATH', meson.project_build_root() / 'tools')
  foreach name : ['python', 'pushing', 'streams', 'examples', 'manual', 'exports', 'driver']
    test(name, python, suite: 'user', protocol: 'tap', env: user_env, timeout: 900,
      args: ['-B', '-m', 'pytest', '-p', 'no:terminal', '-p', 'no:cacheprovider', files('user/test_@0@.py'.format(name))],
      depends: [plugin, rig_tool, python_module, examples])
  endforeach
endif

subdir('benchmarks')
