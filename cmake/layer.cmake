# Makes the library frazil_NAME from every source under the calling folder. USES names the layers below it.
function(frazil_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(frazil_${name} STATIC ${sources})
  target_include_directories(frazil_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  list(TRANSFORM layer_USES PREPEND frazil_)
  target_link_libraries(frazil_${name} PUBLIC ${layer_USES})
endfunction()
