# For scripts that are given BUILD and TOOLCHAIN.
file(REAL_PATH "${BUILD}" build)
file(REAL_PATH "${TOOLCHAIN}" toolchain)
set(tools "${toolchain}/bin/x86_64-conda-linux-gnu")

# It replaces a file by renaming, since a job may be running from the old one.
function(copy_stripped file destination library_path)
  cmake_path(GET file FILENAME name)
  set(new "${destination}/.${name}.new")
  file(MAKE_DIRECTORY "${destination}")
  execute_process(COMMAND "${tools}-strip" -o "${new}" "${file}" COMMAND_ERROR_IS_FATAL ANY)
  if(library_path)
    file(RPATH_SET FILE "${new}" NEW_RPATH "${library_path}")
  endif()
  file(CHMOD "${new}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  file(RENAME "${new}" "${destination}/${name}")
endfunction()

# Copies programs to a folder, and the libraries that they need to `libraries`, a path from there.
function(bundle_programs folder libraries)
  # The C library is the machine's own. The toolchain's libraries find one another through $ORIGIN.
  set(CMAKE_OBJDUMP "${tools}-objdump")
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${ARGN} RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
  file(MAKE_DIRECTORY "${folder}")
  foreach(library IN LISTS needed)
    copy_stripped("${library}" "${folder}/${libraries}" "")
  endforeach()
  # With LD_LIBRARY_PATH, these libraries would reach other programs, and the doctor's report would mislead.
  foreach(program IN LISTS ARGN)
    copy_stripped("${program}" "${folder}" "$ORIGIN/${libraries}")
  endforeach()
endfunction()
