find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast/version.hpp REQUIRED)

frazil_layer(server USES engine APART http/transport)
frazil_list(frazil_server FUNCTION all_handlers TYPE Handlers HEADER server/call.hpp FOLDER routes SUFFIX routes
            NAMESPACE frazil::server)
target_include_directories(frazil_server SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
target_link_libraries(frazil_server PRIVATE ZLIB::ZLIB yaml-cpp::yaml-cpp ${SODIUM_LIBRARY})
target_link_libraries(frazil_server PUBLIC nlohmann_json::nlohmann_json)
target_precompile_headers(frazil_server PRIVATE <nlohmann/json.hpp>)

set(api ${CMAKE_CURRENT_SOURCE_DIR}/api/api.yaml)
set(app ${CMAKE_CURRENT_BINARY_DIR}/app.pack)
include(${PROJECT_SOURCE_DIR}/cmake/web.cmake)
configure_file(embedded.cpp.in embedded.cpp @ONLY)
target_sources(frazil_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp PROPERTIES OBJECT_DEPENDS "${api};${app}"
                            SKIP_PRECOMPILE_HEADERS ON)
