plugin = library('gstdepth',
  files(
    'agreement.c',
    'gstcudadeproject.c',
    'gstcudagridblur.c',
    'gstcudagridpeaks.c',
    'gstcudagridstats.c',
    'gstcudamotionvoxel.c',
    'gstcudarender3d.c',
    'gstcudavoxelize.c',
    'gstdepthtestsrc.c',
    'gstpointclouddec.c',
    'gstpointcloudenc.c',
    'plugin.c',
    'testscene.c',
    'voxelmodes.c',
  ),
  dependencies: gstdepth_dep,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0')

meson.add_devenv({'GST_PLUGIN_PATH': meson.current_build_dir()}, method: 'prepend')
