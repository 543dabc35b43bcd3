find_package(Eigen3 REQUIRED)

frazil_layer(methods USES core compute)
target_link_libraries(frazil_methods PRIVATE Eigen3::Eigen)

# Every Fourier pixel of every image, or voxel of many maps, passes through these loops, and -O2 would not vectorise them.
set_source_files_properties(
  aberrations/ctf_pass.cpp flex/warp.cpp variability/differences.cpp polishing/movie_polisher.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
