# Packs BUILD/frazil-gpu-check/ and its tarball: the programs, the libraries that they need, and a script to run.
# usage: cmake -DBUILD=build/release -DTOOLCHAIN=.toolchain/env -P cmake/gpu_check.cmake
cmake_minimum_required(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/bundle.cmake")
set(folder "${build}/frazil-gpu-check")
file(REMOVE_RECURSE "${folder}")
bundle_programs("${folder}" lib "${build}/frazil" "${build}/tests/compute_tests")
file(COPY_FILE "${CMAKE_CURRENT_LIST_DIR}/../scripts/gpu_check.sh" "${folder}/run")
file(COPY_FILE "${CMAKE_CURRENT_LIST_DIR}/../LICENSE" "${folder}/LICENSE")
execute_process(COMMAND "${CMAKE_COMMAND}" -E tar cJf frazil-gpu-check.tar.xz frazil-gpu-check
                WORKING_DIRECTORY "${build}" COMMAND_ERROR_IS_FATAL ANY)
