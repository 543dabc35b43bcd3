frazil_layer(cli USES jobs)
frazil_list(frazil_cli FUNCTION commands TYPE Command HEADER cli/command.hpp FOLDER commands SUFFIX command)

add_executable(frazil main.cpp)
target_link_libraries(frazil PRIVATE frazil_cli)
set_target_properties(frazil PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS frazil)
