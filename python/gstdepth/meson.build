python_option = get_option('python').require(has_introspection)
python = import('python').find_installation(required: python_option, disabler: true)
python_dep = python.found() ? python.dependency(required: python_option, include_type: 'system') : python
has_python = python_dep.found()

if has_python
  package_dir = python.get_install_dir(pure: false) / 'gstdepth'

  # The stable ABI, so that one build serves every Python from 3.9 on.
  python_module = [shared_module('_capsule', 'capsule.c',
    name_prefix: '', name_suffix: 'abi3.so',
    dependencies: python_dep.partial_dependency(compile_args: true, includes: true),
    install: true, install_dir: package_dir), typelib]

  # Copied, so that the package is whole in the build folder too.
  foreach file : ['__init__.py', '__main__.py', '_bus.py', '_capsule.pyi', '_convert.py', '_elements.py',
    '_errors.py', '_fork.py', '_frame.py', '_gi.py', '_loan.py', '_pipeline.py', '_sink.py',
    '_source.py', '_wheel.py', 'py.typed']
    python_module += import('fs').copyfile(file, install: true, install_dir: package_dir)
  endforeach
endif
