find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# TBB is not instrumented, so TSan would report races in all the host's code. Its objects stay those of a release.
option(FRAZIL_FIND_RACES "Run the GPU kernels' twins, and nothing else, under the thread sanitizer" OFF)
add_subdirectory(emulator)

# One program per layer, from the folder that mirrors it.
foreach(layer core formats compute methods host jobs engine server cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_include_directories(${layer}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${layer}_tests PRIVATE frazil_${layer} GTest::gtest_main rapidcheck)
    target_compile_options(${layer}_tests PRIVATE -O1)
    if(layer STREQUAL core)
      target_precompile_headers(core_tests PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp <gtest/gtest.h>)
    else()
      target_precompile_headers(${layer}_tests REUSE_FROM core_tests)
    endif()
    add_test(NAME ${layer} COMMAND ${layer}_tests)
  endif()
endforeach()

foreach(layer compute methods host)
  add_dependencies(${layer}_tests frazil_emulator)
  if(FRAZIL_FIND_RACES)
    target_sources(${layer}_tests PRIVATE emulator/tsan_options.cpp)
    target_link_options(${layer}_tests PRIVATE -fsanitize=thread)
  endif()
endforeach()

# The program with job types of the tests' own, which fail on request.
add_executable(frazil_trial program/trial.cpp program/trial_sum.cpp program/trial_work.cpp)
target_include_directories(frazil_trial PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frazil_trial PRIVATE frazil_cli)
target_compile_options(frazil_trial PRIVATE -O1)

add_subdirectory(fuzz)
