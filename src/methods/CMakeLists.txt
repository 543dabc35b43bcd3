find_package(Eigen3 REQUIRED)

frazil_layer(methods USES core compute)
target_link_libraries(frazil_methods PRIVATE Eigen3::Eigen)
