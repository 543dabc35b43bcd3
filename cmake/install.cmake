# Installs the program, its libraries, the manual and shell completions under PREFIX, which can then be moved.
# usage: cmake -DBUILD=build/release -DTOOLCHAIN=.toolchain/env -DPREFIX=FOLDER -P cmake/install.cmake
cmake_minimum_required(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/bundle.cmake")
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source)
cmake_path(ABSOLUTE_PATH PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
bundle_programs("${prefix}/bin" ../lib/frazil "${build}/frazil")

function(write_help format file)
  execute_process(COMMAND "${prefix}/bin/frazil" help --${format} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${prefix}/share/${file}" "${text}")
endfunction()
write_help(man man/man1/frazil.1)
write_help(bash bash-completion/completions/frazil)
write_help(fish fish/vendor_completions.d/frazil.fish)

set(documents "${prefix}/share/doc/frazil")
file(COPY "${source}/README.md" "${source}/LICENSE" "${source}/docs" DESTINATION "${documents}" NO_SOURCE_PERMISSIONS)
execute_process(COMMAND "${toolchain}/bin/python" "${source}/scripts/notices.py" "${toolchain}" "${prefix}/lib/frazil"
                OUTPUT_FILE "${documents}/NOTICES" COMMAND_ERROR_IS_FATAL ANY)
