find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

frazil_layer(engine USES jobs APART workflows/)
frazil_list(frazil_engine FUNCTION workflow_types TYPE JobType HEADER engine/workflows.hpp FOLDER workflows SUFFIX workflow)
target_include_directories(frazil_engine SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
target_link_libraries(frazil_engine PRIVATE ${SQLite3_LIBRARIES} nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
