rig_tool = executable('gst-depth-rig', 'gst-depth-rig.c', dependencies: gstdepth_dep, install: true)

meson.add_devenv({'PATH': meson.current_build_dir()}, method: 'prepend')
