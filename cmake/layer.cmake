# Compiles a folder's sources together, which takes under half the time, since they instantiate the same templates.
# A large folder is parted by a hash of the names, so that a new file leaves the other parts as they are.
function(frazil_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FRAZIL_UNITY} UNITY_BUILD_MODE GROUP)
  # g++ takes a joined source for a header, in which a class may not hold a private type.
  target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET source FILENAME file)
    file(GLOB neighbours ${folder}/*.cpp)
    list(LENGTH neighbours count)
    string(MD5 hash ${file})
    string(SUBSTRING ${hash} 0 2 hash)
    math(EXPR part "0x${hash} % (1 + ${count} / 12)")
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder}_${part} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library frazil_NAME from every source under the calling folder. USES names the layers below it. APART
# matches the sources that must each be compiled alone.
function(frazil_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "APART" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(frazil_${name} STATIC ${sources})
  target_include_directories(frazil_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  if(layer_APART)
    list(FILTER sources EXCLUDE REGEX "/src/${name}/(${layer_APART})")
  endif()
  frazil_join_sources(frazil_${name} ${sources})
  list(TRANSFORM layer_USES PREPEND frazil_)
  target_link_libraries(frazil_${name} PUBLIC ${layer_USES})
  # core is too small to gain, and compute's kernels set their own targets.
  if(NOT name MATCHES "^(core|compute)$")
    target_precompile_headers(frazil_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
  endif()
  # These checks keep every small array out of the registers, which makes numerical loops 30 times as slow.
  if(name MATCHES "^(compute|methods)$")
    set(lighter -O2 -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,object-size,vptr,pointer-overflow)
    target_compile_options(frazil_${name} PRIVATE "$<$<CONFIG:Sanitize>:${lighter}>")
  endif()
  # With that header, g++ 14 takes a long literal to overrun the short buffer that its string has just left.
  if(name MATCHES "^(host|engine|server|cli)$")
    target_compile_options(frazil_${name} PRIVATE -Wno-array-bounds -Wno-stringop-overflow)
    # They mostly wait for sockets, disks and processes, and compile in half the time.
    target_compile_options(frazil_${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
endfunction()

# Generates `std::span<const TYPE> FUNCTION()`, which lists what NAME_SUFFIX() returns for each NAME.cpp in FOLDER.
# Objects that register themselves would be dropped from a static library, and come in no set order.
function(frazil_list target)
  cmake_parse_arguments(PARSE_ARGV 1 list "" "FUNCTION;TYPE;HEADER;FOLDER;SUFFIX;NAMESPACE" "")
  if(NOT list_NAMESPACE)
    set(list_NAMESPACE frazil)
  endif()
  file(GLOB files CONFIGURE_DEPENDS ${list_FOLDER}/*.cpp)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(APPEND declarations "${list_TYPE} ${name}_${list_SUFFIX}();\n")
    string(APPEND calls "${name}_${list_SUFFIX}(), ")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/list.cpp.in ${list_FUNCTION}.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${list_FUNCTION}.cpp)
endfunction()
