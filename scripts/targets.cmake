# The functions that turn folders into libraries, and the precompiled headers that they share.

# Every library of matcher and dataplane, and every library of the product. Tests link one of these,
# and the linker takes what they use.
add_library(switchyard_all_dataplane INTERFACE)
add_library(switchyard_all INTERFACE)
target_link_libraries(switchyard_all_dataplane INTERFACE switchyard_matcher)
target_link_libraries(switchyard_all INTERFACE switchyard_all_dataplane)

# switchyard_pch(NAME [HEADER...]) precompiles the common library headers, and each HEADER, for other
# targets to reuse. It has none of our own headers, so no edit of ours compiles it again.
function(switchyard_pch name)
  if(NOT SWITCHYARD_PCH)
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <atomic> <bit> <charconv> <chrono> <deque> <functional> <list> <map>
    <memory> <mutex> <optional> <random> <set> <span> <string> <thread> <unordered_map> <variant>
    <vector> <fmt/format.h> ${ARGN})
endfunction()

# TARGET must have the same optimisation and sanitizer flags as PCH.
function(switchyard_reuse_pch target pch)
  if(SWITCHYARD_PCH)
    target_link_libraries(${target} PRIVATE fmt::fmt)
    target_precompile_headers(${target} REUSE_FROM ${pch})
  endif()
endfunction()

# switchyard_library(NAME SOURCES ... USES ...) makes switchyard_NAME.
function(switchyard_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  set(target switchyard_${name})
  add_library(${target} STATIC ${ARG_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  # A folder may have nothing but headers.
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  switchyard_reuse_pch(${target} switchyard_pch)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE place)
  if(place MATCHES "^dataplane")
    target_link_libraries(switchyard_all_dataplane INTERFACE ${target})
  elseif(NOT place MATCHES "^tests")
    target_link_libraries(switchyard_all INTERFACE ${target})
  endif()
endfunction()

# switchyard_folder(FOLDER [AS NAME] [HOT] LIBRARY...) makes a library of the sources in FOLDER and
# its subfolders. That of protocols/mqtt is switchyard_protocols_mqtt, or with AS, switchyard_NAME.
#
# HOT marks a folder on the path of a message. All such folders compile as one source, switchyard_hot,
# so that the compiler can inline across them. Their private names must therefore all differ.
function(switchyard_folder folder)
  cmake_parse_arguments(ARG "HOT" "AS" "" ${ARGN})
  string(REPLACE / _ name ${folder})
  if(ARG_AS)
    set(name ${ARG_AS})
  endif()
  set(uses ${ARG_UNPARSED_ARGUMENTS})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  if(NOT ARG_HOT OR SWITCHYARD_INCREMENTAL)
    switchyard_library(${name} SOURCES ${sources} USES ${uses})
    return()
  endif()

  if(NOT TARGET switchyard_hot)
    switchyard_library(hot)
  endif()
  target_sources(switchyard_hot PRIVATE ${sources})
  target_link_libraries(switchyard_hot PUBLIC ${uses})
  add_library(switchyard_${name} INTERFACE)
  target_link_libraries(switchyard_${name} INTERFACE switchyard_hot)
endfunction()
