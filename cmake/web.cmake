# Builds the web app into the file ${app}.
option(FRAZIL_WEB "Build the web app, which needs Node.js" ON)
if(NOT FRAZIL_WEB)
  file(CONFIGURE OUTPUT ${app} CONTENT "")
  return()
endif()

find_program(NPM npm HINTS ${PROJECT_SOURCE_DIR}/.toolchain/node/bin REQUIRED)
cmake_path(GET NPM PARENT_PATH node_folder)
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/* ${web}/public/* ${web}/build/*)
list(FILTER web_sources EXCLUDE REGEX "\\.generated\\.ts$")
add_custom_command(
  OUTPUT ${app}
  COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder} FRAZIL_PACK=${app}
          bash ${PROJECT_SOURCE_DIR}/scripts/web.sh build
  DEPENDS ${web_sources} ${api} ${web}/index.html ${web}/vite.config.ts ${web}/package-lock.json
  COMMENT "Building the web app"
  VERBATIM)
