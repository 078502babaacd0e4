# The public API: its headers, and how compilers and other languages find it.
public_headers = files(
  'gst/depth/depth.h',
  'gst/depth/loan.h',
  'gst/depth/pool.h',
  'gst/depth/tensor.h',
  'gst/depth/view.h',
)
install_headers(public_headers, subdir: 'gstreamer-1.0/gst/depth')

public_dep = declare_dependency(link_with: gstdepth_lib, include_directories: '.',
  dependencies: gst_deps[0])

import('pkgconfig').generate(gstdepth_lib,
  name: 'gstreamer-depth-1.0',
  description: 'Point clouds, voxels and tensors of gst-depth pipelines, with no copy',
  requires: 'gstreamer-1.0 ' + gst_version,
  subdirs: 'gstreamer-1.0')

# The scanner runs a program that loads the library, which fails under a sanitizer.
introspection = get_option('introspection').require(get_option('b_sanitize') == 'none')
has_introspection = dependency('gobject-introspection-1.0', required: introspection).found()
if has_introspection
  typelib = import('gnome').generate_gir(gstdepth_lib,
    sources: public_headers,
    namespace: 'GstDepth',
    nsversion: '1.0',
    identifier_prefix: 'GstDepth',
    symbol_prefix: 'gst_depth',
    header: 'gst/depth/depth.h',
    export_packages: 'gstreamer-depth-1.0',
    includes: 'Gst-1.0',
    extra_args: '--quiet',
    fatal_warnings: get_option('werror'),
    # This is the default, but only when it is spelled out can meson-python place the file.
    install_dir_typelib: get_option('libdir') / 'girepository-1.0',
    install: true)[1]
endif
