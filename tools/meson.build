# In a wheel, a program lies beside the library, and pyproject.toml lists a script that starts it.
tools_dir = get_option('wheel') ? get_option('libdir') : get_option('bindir')

rig_tool = executable('gst-depth-rig', 'gst-depth-rig.c', dependencies: gstdepth_dep,
  install: true, install_dir: tools_dir)

meson.add_devenv({'PATH': meson.current_build_dir()}, method: 'prepend')
