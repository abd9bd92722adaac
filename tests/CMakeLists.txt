switchyard_folder(simulator switchyard_routes switchyard_placement)

if(SWITCHYARD_FUZZ)
  add_subdirectory(fuzz)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# The sources of a folder make one program, whose tests CTest runs one by one.
function(switchyard_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  # The tests' own code is slow to optimise, and little of their time is spent in it.
  target_compile_options(${folder}_tests PRIVATE -O0 -Wno-sign-compare)
  # The scripts give CTest two slots for each CPU, since the end-to-end suites mostly wait.
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600 PROCESSORS 2)
endfunction()

switchyard_tests(unit switchyard_config switchyard_load)
target_link_libraries(unit_tests PRIVATE switchyard_rest switchyard_demo switchyard_doctor)
target_compile_definitions(unit_tests PRIVATE SWITCHYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
switchyard_tests(model switchyard_session switchyard_stream switchyard_views)
switchyard_tests(sim switchyard_simulator switchyard_links)
switchyard_tests(tcp switchyard_simulator)

# The fault campaign must fail this one.
if(NOT SWITCHYARD_SANITIZE)
  add_executable(switchyard_hasty ../control/main/main.cpp hasty/high_water.cpp)
  target_compile_definitions(switchyard_hasty PRIVATE SWITCHYARD_VERSION="${PROJECT_VERSION}")
  target_link_libraries(switchyard_hasty PRIVATE $<TARGET_PROPERTY:switchyard,LINK_LIBRARIES>)
endif()

# Debian's own Python, since that is where its packages put the MQTT client.
find_program(SWITCHYARD_PYTHON python3 HINTS /usr/bin REQUIRED)
set(environment "SWITCHYARD=$<TARGET_FILE:switchyard>"
  "SWITCHYARD_DPDK=$<IF:$<BOOL:${SWITCHYARD_DPDK}>,ON,OFF>"
  "SWITCHYARD_CONSOLE=$<IF:$<BOOL:${SWITCHYARD_CONSOLE}>,ON,OFF>")
file(GLOB suites CONFIGURE_DEPENDS e2e/test_*.py)
if(SWITCHYARD_SANITIZE)
  list(FILTER suites EXCLUDE REGEX "hasty|matcher_library|package")
endif()
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME e2e.${name} COMMAND ${SWITCHYARD_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${suite})
  set_tests_properties(e2e.${name} PROPERTIES ENVIRONMENT "${environment}"
    SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped in " TIMEOUT 900)
  # A fresh build knows no timings. Suites start first, the longest ahead, and short tests fill in.
  set(cost 100)
  if(name MATCHES "campaign|cluster_life|dpdk|delivery|lifecycle|listeners|sessions|slow_subscribers|boundaries|test_tools")
    set(cost 200)
  endif()
  set_tests_properties(e2e.${name} PROPERTIES COST ${cost})
endforeach()

# The sanitizers would learn nothing from a browser that the REST suites do not show them.
if(SWITCHYARD_CONSOLE AND NOT SWITCHYARD_SANITIZE)
  add_test(NAME console WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/console
    COMMAND ${SWITCHYARD_NODE} ../node_modules/@playwright/test/cli.js test)
  set_tests_properties(console PROPERTIES TIMEOUT 900 PROCESSORS 2 COST 200
    ENVIRONMENT "${environment};SWITCHYARD_RESULTS=${PROJECT_BINARY_DIR}/console-results")
endif()
