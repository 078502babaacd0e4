# Each template is compiled once per back end.
templates = files(
  'align_tmpl.c',
  'blobs_tmpl.c',
  'blur_tmpl.c',
  'cast_tmpl.c',
  'cells_tmpl.c',
  'colorize_tmpl.c',
  'consensus_tmpl.c',
  'deproject_tmpl.c',
  'depthfilter_tmpl.c',
  'detect_tmpl.c',
  'discs_tmpl.c',
  'gridstats_tmpl.c',
  'hard_tmpl.c',
  'index_tmpl.c',
  'light_tmpl.c',
  'match_tmpl.c',
  'motion_tmpl.c',
  'peaks_tmpl.c',
  'pillarpoints_tmpl.c',
  'pillars_tmpl.c',
  'pointfeatures_tmpl.c',
  'pointfilter_tmpl.c',
  'ptv3_tmpl.c',
  'rays_tmpl.c',
  'records_tmpl.c',
  'render_grid_tmpl.c',
  'render_points_tmpl.c',
  'rows_tmpl.c',
  'scene_tmpl.c',
  'search_tmpl.c',
  'sparse_tmpl.c',
  'thin_tmpl.c',
)
kernel_sources = templates + files('cells_cpu.c', 'cpu_driver.c', 'cpu_primitives.c', 'cpu_threads.c', 'device.c', 'mask.c',
  'records.c', 'sight.c', 'sparse.c')
kernel_deps = [math_dep, dependency('threads')]

if nvcc.found()
  # Meson's CUDA dependency always adds the shared runtime.
  toolkit = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
  toolkit = import('fs').parent(import('fs').parent(toolkit))
  cuda_dep = declare_dependency(
    compile_args: toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include'],
    dependencies: cc.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']))

  archs = get_option('gpu_archs')
  if archs.length() == 0
    foreach code : run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
      if code.substring(3).to_int() >= 75
        archs += code.substring(3)
      endif
    endforeach
  endif

  nvcc_args = ['-std=c++17', '-O3', '--fmad=false', '--threads=0', '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-Wall,-ffp-contract=off',
    '-I' + meson.project_source_root(), '-I' + meson.project_build_root()]
  newest = 0
  foreach arch : archs
    nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    newest = arch.to_int() > newest ? arch.to_int() : newest
  endforeach
  nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest)
  if get_option('werror')
    nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif

  # Meson's own CUDA support misses changes to headers.
  foreach source : templates + files('cuda_primitives.cu')
    kernel_sources += custom_target(
      input: source,
      output: '@BASENAME@.cuda.o',
      depfile: '@BASENAME@.cuda.d',
      command: [nvcc, nvcc_args, '-x', 'cu', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@',
        '-o', '@OUTPUT@'])
  endforeach
  kernel_sources += files('cuda_driver.c')
  kernel_deps += [cuda_dep, dependency('dl'), cc.find_library('stdc++')]
endif

kernels_lib = static_library('kernels', kernel_sources,
  include_directories: root_inc, dependencies: kernel_deps, pic: true)
