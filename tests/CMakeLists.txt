if(SWITCHYARD_FUZZ)
  add_subdirectory(fuzz)
  return()
endif()

find_package(GTest REQUIRED)

# Every *_test.cpp of a folder goes into one program, which CTest runs as one test a suite.
include(GoogleTest)
function(switchyard_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  target_compile_options(${folder}_tests PRIVATE -O1 -Wno-sign-compare)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()

switchyard_tests(model switchyard_matcher)
