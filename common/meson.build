common_sources = files(
  'aggregator.c',
  'calibration.c',
  'camera.c',
  'cudainterop.c',
  'document.c',
  'engine.c',
  'error.c',
  'frame.c',
  'grid.c',
  'input.c',
  'job.c',
  'memory.c',
  'negotiation.c',
  'output.c',
  'ply.c',
  'properties.c',
  'safetensors.c',
  'schedule.c',
  'source.c',
  'text.c',
  'transform.c',
)

exports = meson.current_source_dir() / 'exports.map'
gstdepth_lib = shared_library('gstdepth-1.0', common_sources,
  include_directories: root_inc,
  link_whole: kernels_lib,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  dependencies: [gst_deps, gst_cuda_dep, fyaml_dep, kernel_deps],
  soversion: 0,
  install: true)

gstdepth_dep = declare_dependency(link_with: gstdepth_lib, include_directories: root_inc,
  dependencies: [gst_deps, math_dep])
