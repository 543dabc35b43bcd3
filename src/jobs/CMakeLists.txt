find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

frazil_layer(jobs USES core formats compute methods host APART types/)
frazil_list(frazil_jobs FUNCTION job_types TYPE JobType HEADER jobs/job_type.hpp FOLDER types SUFFIX job)
target_link_libraries(frazil_jobs PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json ${SODIUM_LIBRARY})
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS FRAZIL_VERSION="${PROJECT_VERSION}")
