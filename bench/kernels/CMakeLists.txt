find_package(benchmark REQUIRED)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

add_executable(frazil_kernels kernels.cpp peaks.cpp)
set_target_properties(frazil_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(frazil_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frazil_kernels PRIVATE frazil_methods hwy::hwy benchmark::benchmark Threads::Threads)
target_compile_definitions(frazil_kernels PRIVATE $<TARGET_PROPERTY:frazil_compute,COMPILE_DEFINITIONS>)
