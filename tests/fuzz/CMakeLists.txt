find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT target.cpp ${sources})
frazil_join_sources(fuzz_targets ${sources})
frazil_list(fuzz_targets FUNCTION targets TYPE Target HEADER fuzz/target.hpp FOLDER targets SUFFIX target
            NAMESPACE frazil::fuzz)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC frazil_formats ZLIB::ZLIB nlohmann_json::nlohmann_json)

if(NOT FRAZIL_FUZZ)
  # The ordinary build keeps the targets alive. libFuzzer's entry is compiled too, and unused.
  target_compile_options(fuzz_targets PRIVATE -O0)
  add_executable(fuzz_replay replay.cpp fuzzer.cpp)
  target_link_libraries(fuzz_replay PRIVATE fuzz_targets frazil_cli)
  return()
endif()

# Of the layers above formats, only the files that hold parsers, and what those call. The linker drops the rest of
# each, so it needs nothing that only that rest calls.
set(parsers
    cli/flags
    engine/catalog/job_log engine/lanes/direct_driver engine/lanes/driver engine/lanes/lanes engine/lanes/script_driver
    engine/lanes/slurm_driver engine/live/records engine/notes engine/project engine/queue/attempt
    engine/queue/helpers engine/queue/instance engine/queue/order engine/queue/verdict engine/stored engine/toml_file
    engine/workflow_file
    host/descriptor host/doctor/disk host/doctor/kernel_log host/errands host/gpu/request host/gpu/system host/machine
    host/process host/system_files
    jobs/checkpoint_file jobs/events jobs/expression/expression jobs/expression/parser jobs/expression/tokens
    jobs/identity jobs/job_type jobs/json_reader jobs/map_tools jobs/parameter jobs/record jobs/request
    jobs/sets/region jobs/source jobs/stop jobs/tasks/exchange jobs/tasks/packed_file jobs/text jobs/value
    server/accounts/directory server/api/declaration server/api/schema server/http/message server/http/site)
list(TRANSFORM parsers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")

set(api ${PROJECT_SOURCE_DIR}/src/server/api/api.yaml)
set(app ${api})  # No target reads the web app.
configure_file(${PROJECT_SOURCE_DIR}/src/server/embedded.cpp.in embedded.cpp @ONLY)

find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)
add_executable(frazil_fuzz fuzzer.cpp ${parsers} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
frazil_join_sources(frazil_fuzz ${parsers})
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp PROPERTIES OBJECT_DEPENDS ${api})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/jobs/text.cpp PROPERTIES COMPILE_DEFINITIONS FRAZIL_VERSION="fuzz")
set_target_properties(frazil_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(frazil_fuzz PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unchecked.txt)
target_link_libraries(frazil_fuzz PRIVATE fuzz_targets tomlplusplus::tomlplusplus yaml-cpp::yaml-cpp)
target_link_options(frazil_fuzz PRIVATE -fsanitize=fuzzer LINKER:--gc-sections,-z,start-stop-gc)
