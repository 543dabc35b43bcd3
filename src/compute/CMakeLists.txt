find_package(TBB REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED)
find_path(POCKETFFT_DIR pocketfft_hdronly.h PATH_SUFFIXES gemmi/third_party REQUIRED)

frazil_layer(compute USES core APART cpu/kernels/)
target_include_directories(frazil_compute SYSTEM PRIVATE ${POCKETFFT_DIR})
target_link_libraries(frazil_compute PRIVATE TBB::tbb hwy::hwy Eigen3::Eigen ${CMAKE_DL_LIBS})
target_compile_options(frazil_compute PRIVATE $<$<CONFIG:Release>:-O3>)
frazil_cubins(frazil_compute cuda/kernels)

# The kernels need vectors of a fixed width of at least 128 bits. Of the x86 targets, those that add nothing
# for single precision are left out, to save compile time.
set(unused_targets SCALAR SSSE3 AVX3_DL AVX3_ZEN4 AVX3_SPR AVX10_2 ALL_SVE RVV)
list(TRANSFORM unused_targets PREPEND HWY_)
list(JOIN unused_targets "|" unused_targets)
target_compile_definitions(frazil_compute PRIVATE "HWY_DISABLED_TARGETS=(${unused_targets})" HWY_BROKEN_EMU128=0)
