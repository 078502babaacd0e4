"""Checks the library's exported symbols and its public headers."""

import re

from sandbox import BUILD, ROOT

LIBRARY = BUILD / "common/libgstdepth-1.0.so"


def test_the_public_version_has_exactly_what_the_headers_declare(sandbox):
    headers = "".join(path.read_text() for path in ROOT.glob("include/gst/depth/*.h"))
    declared = set(re.findall(r"(gst_depth_\w+) \(", headers))
    symbols = re.findall(r" [A-Z] (\w+)@@(\S+)", sandbox.run("nm", "-D", "--defined-only", LIBRARY))

    assert {name for name, version in symbols if "PRIVATE" not in version} == declared
    assert all(name.startswith(("gst_depth_", "dk_")) for name, _ in symbols)


def test_each_header_stands_alone_in_c11_and_cpp(sandbox):
    flags = sandbox.run("pkg-config", "--cflags", "gstreamer-1.0").split()
    headers = list(ROOT.glob("include/gst/depth/*.h"))
    assert headers
    for header in headers:
        for language, standard in (("c", "c11"), ("c++", "c++11")):
            check = ["cc", "-x", language, f"-std={standard}", "-fsyntax-only", "/dev/null"]
            check += ["-Wall", "-Wpedantic", "-Werror"]
            sandbox.run(*check, "-include", header, f"-I{ROOT}/include", *flags)
