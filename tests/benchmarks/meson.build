executable('depth-bench', files('bench.c', 'finish.c', 'replay.c'), dependencies: [gstdepth_dep, gst_app_dep])
executable('depth-live', files('live.c'), dependencies: [gstdepth_dep, gst_app_dep])
executable('depth-soak', files('soak.c'), dependencies: gstdepth_dep)
executable('depth-pull', files('pull.c'), dependencies: [public_dep, gst_app_dep])
