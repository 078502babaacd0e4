netlaunch = executable('netlaunch', 'netlaunch.c',
  dependencies: dependency('gstreamer-net-1.0', version: gst_version))
