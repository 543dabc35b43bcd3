find_package(TBB REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED)
find_path(POCKETFFT_DIR pocketfft_hdronly.h PATH_SUFFIXES gemmi/third_party REQUIRED)

frazil_layer(compute USES core)
target_include_directories(frazil_compute SYSTEM PRIVATE ${POCKETFFT_DIR})
target_link_libraries(frazil_compute PRIVATE TBB::tbb hwy::hwy Eigen3::Eigen)
