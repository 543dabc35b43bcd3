# Writes OUT/frazil-VERSION-linux-x86_64.tar.gz, which unpacks to what install.cmake installs, and the Python client's wheel.
# usage: cmake -DBUILD=build/release -DTOOLCHAIN=.toolchain/env -DOUT=dist -P cmake/package.cmake
cmake_minimum_required(VERSION 3.25)

cmake_path(ABSOLUTE_PATH OUT NORMALIZE)
execute_process(COMMAND "${BUILD}/frazil" --version OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE " " "-" name "${version}-linux-x86_64")
set(PREFIX "${OUT}/${name}")
file(REMOVE_RECURSE "${PREFIX}")
include("${CMAKE_CURRENT_LIST_DIR}/install.cmake")
execute_process(COMMAND tar --owner=0 --group=0 --numeric-owner --mode=go=rX -czf "${name}.tar.gz" "${name}"
                WORKING_DIRECTORY "${OUT}" COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${PREFIX}")

# setuptools leaves its work beside the sources, so it gets a copy.
set(client "${OUT}/client")
file(COPY "${source}/python/" "${source}/LICENSE" DESTINATION "${client}" PATTERN __pycache__ EXCLUDE)
execute_process(COMMAND "${toolchain}/bin/python" -c "import setuptools.build_meta as backend; backend.build_wheel('..')"
                WORKING_DIRECTORY "${client}" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${client}")
message("Packed ${OUT}/${name}.tar.gz, and the Python client's wheel beside it.")
