# The compiler and libraries that scripts/toolchain.sh fetches. Without this file, CMake finds the system's.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}/../.toolchain/env" toolchain)

set(CMAKE_CXX_COMPILER "${toolchain}/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_CXX_COMPILER_LAUNCHER "${toolchain}/bin/ccache")
set(CMAKE_MAKE_PROGRAM "${toolchain}/bin/ninja" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "${toolchain}")
set(CMAKE_BUILD_RPATH "${toolchain}/lib")
