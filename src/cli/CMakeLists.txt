frazil_layer(cli USES engine server APART commands/)
frazil_list(frazil_cli FUNCTION commands TYPE Command HEADER cli/command.hpp FOLDER commands SUFFIX command)

add_executable(frazil main.cpp)
target_link_libraries(frazil PRIVATE frazil_cli)
set_target_properties(frazil PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CMake would otherwise pad the library search path with an empty entry, which means the working directory.
set_target_properties(frazil PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET frazil APPEND PROPERTY INSTALL_RPATH ${CMAKE_BUILD_RPATH})
install(TARGETS frazil)
