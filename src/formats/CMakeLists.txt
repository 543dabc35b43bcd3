find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_package(gemmi REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
find_library(SODIUM_LIBRARY sodium REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

frazil_layer(formats USES core)
target_link_libraries(
  frazil_formats PRIVATE BZip2::BZip2 LibLZMA::LibLZMA PNG::PNG TIFF::TIFF ZLIB::ZLIB gemmi::gemmi_cpp
                         nlohmann_json::nlohmann_json pugixml::pugixml yaml-cpp::yaml-cpp ${LZ4_LIBRARY}
                         ${SODIUM_LIBRARY} ${ZSTD_LIBRARY})

# Every pixel that is read passes through these loops, and -O2 would not vectorise them.
set_source_files_properties(pixels.cpp tiff.cpp PROPERTIES COMPILE_OPTIONS -O3)
