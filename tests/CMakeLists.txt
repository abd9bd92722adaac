switchyard_folder(simulator switchyard_placement switchyard_broker)

if(SWITCHYARD_FUZZ)
  add_subdirectory(fuzz)
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# The tests' own code is slow to optimise, and little of their time is spent in it. It needs no
# coverage counters either, since no fuzz target links it.
set(test_options -O0 -Wno-sign-compare $<$<BOOL:${SWITCHYARD_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
switchyard_pch(tests_pch <gtest/gtest.h> <gmock/gmock.h>)
if(SWITCHYARD_PCH)
  target_compile_options(tests_pch PRIVATE ${test_options})
  target_link_libraries(tests_pch PRIVATE GTest::gmock)
endif()

function(switchyard_test_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${ARG_USES})
  target_compile_options(${name} PRIVATE ${test_options})
  target_compile_definitions(${name} PRIVATE SWITCHYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  switchyard_reuse_pch(${name} tests_pch)
endfunction()

# The sources of a folder and its subfolders make one program, whose tests CTest runs one by one.
function(switchyard_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  switchyard_test_program(${folder}_tests SOURCES ${sources} USES ${ARGN})
  # The scripts give CTest two slots for each CPU, since the end-to-end suites mostly wait.
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600 PROCESSORS 2)
  if(NOT SWITCHYARD_INCREMENTAL)
    return()
  endif()

  # For scripts/dev: sim/mqtt/retained_test.cpp is also the program sim_mqtt_retained_test.
  set(shared ${sources})
  list(FILTER shared EXCLUDE REGEX "_test\\.cpp$")
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  foreach(source ${sources})
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    cmake_path(REMOVE_EXTENSION name)
    string(REPLACE / _ name ${name})
    # Most simulator tests need neither the links nor the API, which is slow to compile.
    set(uses ${ARGN})
    file(STRINGS ${source} beyond_the_shards REGEX "^#include.*(dataplane/api/|link_scene)")
    if(NOT beyond_the_shards)
      list(REMOVE_ITEM uses switchyard_links)
    endif()
    switchyard_test_program(${name} SOURCES ${source} ${shared} USES ${uses})
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endforeach()
endfunction()

# A program waits for all that it links to compile, so only one of them links everything.
switchyard_tests(unit switchyard_all)
switchyard_tests(model switchyard_all_dataplane)
switchyard_tests(sim switchyard_simulator switchyard_links)
switchyard_tests(tcp switchyard_simulator)

add_executable(shard_costs scaling/shard_costs.cpp)
target_link_libraries(shard_costs PRIVATE switchyard_simulator)

# What stands in for DPDK must compile too, though CI makes no build without DPDK.
add_library(dpdk_absent OBJECT ../dataplane/dpdk/absent.cpp)
target_link_libraries(dpdk_absent PRIVATE switchyard_tcp)
# Under its own path, scripts/lint checks it as a source of the product.
set_target_properties(dpdk_absent PROPERTIES UNITY_BUILD OFF)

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
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} e2e/test_*.py)
# scripts/limits runs these.
list(FILTER suites EXCLUDE REGEX "^e2e/limits/")
if(SWITCHYARD_SANITIZE)
  list(FILTER suites EXCLUDE REGEX "hasty|matcher_library|package")
endif()
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME e2e.${name} COMMAND ${SWITCHYARD_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                                    ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
  set_tests_properties(e2e.${name} PROPERTIES ENVIRONMENT "${environment}"
    SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped in " TIMEOUT 900)
  # A fresh build knows no timings. Suites start first, the longest ahead, and short tests fill in.
  set(cost 100)
  if(name MATCHES "campaign|cluster_life|dpdk|delivery|lifecycle|listeners|sessions|slow_subscribers|boundaries|test_tools|test_bench")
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
