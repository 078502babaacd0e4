example_deps = [public_dep, gst_app_dep]

own_cuda_code = []
if nvcc.found()
  own_cuda_code = declare_dependency(compile_args: '-DWITH_CUDA', dependencies: kernel_deps,
    sources: custom_target(input: 'nearest.cu', output: 'nearest.o', depfile: 'nearest.d',
      command: [nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']))
endif

examples = [
  executable('device-pointers', 'device-pointers.c', dependencies: [example_deps, math_dep, own_cuda_code]),
  executable('z16-camera', 'z16-camera.c', dependencies: example_deps),
]
