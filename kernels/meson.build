# Each template is compiled once per back end.
templates = files(
  'camera/rays_tmpl.c',
  'core/neighborlists_tmpl.c',
  'core/records_tmpl.c',
  'core/rows_tmpl.c',
  'depth/align_tmpl.c',
  'depth/colorize_tmpl.c',
  'depth/deproject_tmpl.c',
  'depth/depthfilter_tmpl.c',
  'depth/depthrange_tmpl.c',
  'grid/blur_tmpl.c',
  'grid/gridstats_tmpl.c',
  'grid/peaks_tmpl.c',
  'motion/backproject/backproject_tmpl.c',
  'motion/consensus/association_tmpl.c',
  'motion/consensus/blobs_tmpl.c',
  'motion/consensus/consensus_tmpl.c',
  'motion/consensus/discs_tmpl.c',
  'motion/detect/detect_tmpl.c',
  'motion/detect/gainnoise_tmpl.c',
  'motion/detect/sparse_tmpl.c',
  'motion/motion_tmpl.c',
  'points/bvh_tmpl.c',
  'points/extent_tmpl.c',
  'points/knn_tmpl.c',
  'points/pointfeatures_tmpl.c',
  'points/pointfilter_tmpl.c',
  'render/render_grid_tmpl.c',
  'render/render_points_tmpl.c',
  'render/scene_tmpl.c',
  'voxelize/downsample_tmpl.c',
  'voxelize/hard_tmpl.c',
  'voxelize/pillarpoints_tmpl.c',
  'voxelize/pillars_tmpl.c',
  'voxelize/ptv3_tmpl.c',
  'voxelize/voxelhash_tmpl.c',
)
kernel_sources = templates + files(
  'backend/allocation.c',
  'backend/cpu/cpu_driver.c',
  'backend/cpu/cpu_primitives.c',
  'backend/cpu/threadcount.c',
  'backend/cpu/threadpool.c',
  'backend/device.c',
  'camera/zbuffer_cpu.c',
  'core/records.c',
  'motion/consensus/gridprojection.c',
  'motion/detect/mask.c',
  'motion/detect/sparse.c',
  'voxelize/voxelhash_cpu.c',
)
kernel_deps = [math_dep, dependency('threads')]

if nvcc.found()
  # Meson's CUDA dependency always adds the shared runtime.
  toolkit = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
  toolkit = import('fs').parent(import('fs').parent(toolkit))
  cuda_dep = declare_dependency(
    compile_args: toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include'],
    dependencies: cc.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']))

  # Each release of nvcc refuses host compilers that are newer than it knows. Its own choice, which
  # NVCC_CCBIN can set, comes first.
  nvcc_args = []
  foreach name : ['', 'g++-15', 'g++-14', 'g++-13', 'g++-12', '/usr/bin/g++']
    args = ['-std=c++20'] + (name == '' ? [] : ['-ccbin', name])
    if run_command(nvcc, args, '-x', 'cu', '-E', '/dev/null', '-o', '/dev/null',
        check: false).returncode() == 0
      nvcc_args = args
      summary('Host compiler of nvcc', name == '' ? 'its default' : name)
      break
    endif
  endforeach
  if nvcc_args.length() == 0
    error('nvcc accepts none of the C++ compilers here. Install one that it does, such as g++-13, ' +
      'or name one in NVCC_CCBIN. -Dcuda=disabled builds for the CPU alone.')
  endif

  oldest_arch = '75'
  known_archs = []
  foreach code : run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
    if code.substring(3).to_int() >= oldest_arch.to_int()
      known_archs += code.substring(3)
    endif
  endforeach

  archs = get_option('gpu_archs')
  if archs.length() == 0
    archs = known_archs
  elif archs == ['native']
    archs = []
    nvidia_smi = find_program('nvidia-smi', required: false)
    present = nvidia_smi.found() ? run_command(nvidia_smi, '--query-gpu=compute_cap',
      '--format=csv,noheader', check: false).stdout().replace('.', '').split() : []
    foreach arch : known_archs
      archs += arch in present ? [arch] : []
    endforeach
  endif
  summary('GPU architectures', archs.length() > 0 ? ' '.join(archs) : 'any, through PTX')

  nvcc_args += ['-O3', '--fmad=false', '--threads=0', '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-Wall,-ffp-contract=off',
    '-I' + meson.project_source_root(), '-I' + meson.project_build_root()]
  # The driver compiles PTX for any GPU that is at least as new. With no architecture, the build
  # has only that of the oldest, and so runs everywhere.
  newest = oldest_arch.to_int()
  foreach arch : archs
    nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    newest = arch.to_int() > newest ? arch.to_int() : newest
  endforeach
  nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest)
  if get_option('werror')
    nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif

  # Meson's own CUDA support misses changes to headers.
  foreach source : templates + files('backend/cuda/cuda_primitives.cu')
    kernel_sources += custom_target(
      input: source,
      output: '@BASENAME@.cuda.o',
      depfile: '@BASENAME@.cuda.d',
      command: [nvcc, nvcc_args, '-x', 'cu', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@',
        '-o', '@OUTPUT@'])
  endforeach
  kernel_sources += files('backend/cuda/cuda_driver.c')
  kernel_deps += [cuda_dep, dependency('dl')]
endif

# Splitting a short loop over a batch, or turning it into a call of memset, makes it slower: by 12 %
# in the temporal filter.
kernels_lib = static_library('kernels', kernel_sources,
  c_args: cc.get_supported_arguments('-fno-tree-loop-distribution', '-fno-tree-loop-distribute-patterns'),
  include_directories: root_inc, dependencies: kernel_deps, pic: true)
