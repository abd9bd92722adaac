switchyard_library(console SOURCES files.cpp)
# A unity source would not inherit the dependency on the pack.
set_target_properties(switchyard_console PROPERTIES UNITY_BUILD OFF)
if(NOT SWITCHYARD_CONSOLE)
  return()
endif()

find_program(SWITCHYARD_NODE node)
find_program(SWITCHYARD_NPM npm)
if(NOT SWITCHYARD_NODE OR NOT SWITCHYARD_NPM)
  message(FATAL_ERROR "The console needs Node.js 18 or later, and npm. Install them, or build "
                      "without it: -DSWITCHYARD_CONSOLE=OFF")
endif()

set(pack ${CMAKE_CURRENT_BINARY_DIR}/console.pack)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT ${pack}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-modules ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${SWITCHYARD_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js ${pack}
  DEPENDS ${sources} bundle.js package-lock.json tsconfig.json
  COMMENT "Bundling the console" VERBATIM)
set_source_files_properties(files.cpp PROPERTIES
  OBJECT_DEPENDS ${pack} COMPILE_DEFINITIONS SWITCHYARD_CONSOLE_PACK="${pack}")
