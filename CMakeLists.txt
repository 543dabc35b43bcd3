cmake_minimum_required(VERSION 3.25)
project(frazil VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(FRAZIL_TESTS "Build the tests" ON)
option(FRAZIL_UNITY "Compile the sources of each folder together" ON)
option(FRAZIL_FUZZ "Build only the parsers, as a libFuzzer program; the fuzz preset sets its flags" OFF)

add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-trapping-math -fcx-limited-range)

include(cmake/cubins.cmake)
include(cmake/layer.cmake)
if(FRAZIL_FUZZ)
  add_subdirectory(src/core)
  add_subdirectory(src/formats)
  add_subdirectory(tests/fuzz)
  return()
endif()

foreach(layer core formats compute methods host jobs engine server cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

if(FRAZIL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
