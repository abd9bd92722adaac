# Each NAME_fuzz.cpp makes the program fuzz_NAME.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzz.cpp)
foreach(source ${sources})
  string(REGEX REPLACE "(.*)_fuzz.cpp" "fuzz_\\1" target ${source})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE switchyard_simulator switchyard_all)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  switchyard_reuse_pch(${target} switchyard_pch)
endforeach()
