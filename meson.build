project('gst-depth', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c2x', 'cpp_std=c++20', 'cpp_eh=none',
    'warning_level=2', 'optimization=3', 'debug=true'])

cc = meson.get_compiler('c')

# The code is C23. Meson 1.0 and GCC 13 know that standard only by its draft name, c2x.
if get_option('c_std') not in ['c2x', 'c23', 'gnu2x', 'gnu23']
  error('gst-depth is written in C23, but c_std is ' + get_option('c_std') +
    '. Configure with -Dc_std=c2x, or delete the build folder.')
endif
if not cc.compiles('constexpr int n = 1; enum e : char { a = n }; void *p = nullptr;',
    args: '-std=c2x', name: 'C23')
  error('gst-depth needs a C23 compiler, such as GCC 13 or later, but this one is @0@ @1@. '
    .format(cc.get_id(), cc.version()) + 'Install a newer one, and name it in CC.')
endif

# Both back ends must round alike, so the compilers may not fuse or reorder arithmetic.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno',
  '-fno-trapping-math', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  '-Wshadow', '-Wmissing-prototypes', '-Wvla',
  language: 'c')
add_project_arguments('-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wshadow',
  language: 'cpp')

gst_version = '>= 1.22'
gst_deps = [
  dependency('gstreamer-1.0', version: gst_version),
  dependency('gstreamer-base-1.0', version: gst_version),
  dependency('gstreamer-video-1.0', version: gst_version),
]
gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version)
fyaml_dep = dependency('libfyaml', version: '>= 0.7', include_type: 'system')
# toml++ is compiled in from its headers, so that it isn't needed at run time.
meson.get_compiler('cpp').has_header('toml++/toml.h', required: true)
lzf_dep = dependency('liblzf', include_type: 'system')
gio_dep = dependency('gio-2.0')
cc.has_header('dlpack/dlpack.h', required: true)
math_dep = cc.find_library('m')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
gst_cuda_dep = dependency('gstreamer-cuda-1.0', version: gst_version, include_type: 'system',
  required: get_option('gst_cuda').require(nvcc.found()))

config = configuration_data()
config.set_quoted('PACKAGE', meson.project_name())
config.set_quoted('VERSION', meson.project_version())
config.set10('HAVE_CUDA', nvcc.found())
config.set10('HAVE_GST_CUDA', gst_cuda_dep.found())
configure_file(output: 'config.h', configuration: config)
root_inc = include_directories('.', 'include')

subdir('kernels')
subdir('common')
subdir('include')
subdir('gst')
subdir('tools')
subdir('examples/network')
subdir('python/gstdepth')
if get_option('examples')
  subdir('examples')
endif
if get_option('tests')
  subdir('tests')
endif

summary({
  'CUDA back end': nvcc.found(),
  'memory:CUDAMemory': gst_cuda_dep.found(),
  'Introspection': has_introspection,
  'Python module': has_python,
}, bool_yn: true)
