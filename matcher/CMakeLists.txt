# The matcher needs only the standard library, so this folder also builds and installs by itself.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  file(STRINGS ${root}/CMakeLists.txt declaration REGEX "^project")
  string(REGEX MATCH "[0-9.]+" version "${declaration}")
  project(Switchyard VERSION ${version} LANGUAGES CXX)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(is_alone ON)
endif()

add_library(switchyard_matcher STATIC
  arena.cpp filter.cpp matcher.cpp reclaimer.cpp relations.cpp scan.cpp spaces.cpp table.cpp trie.cpp)
add_library(Switchyard::matcher ALIAS switchyard_matcher)
target_compile_features(switchyard_matcher PUBLIC cxx_std_20)
target_sources(switchyard_matcher PUBLIC FILE_SET HEADERS BASE_DIRS ${root}
  FILES arena.h filter.h matcher.h node.h reclaimer.h relations.h scan.h spaces.h table.h trie.h)
if(is_alone OR NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(switchyard_matcher PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
if(NOT is_alone)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Switchyard)
set_target_properties(switchyard_matcher PROPERTIES EXPORT_NAME matcher)
install(TARGETS switchyard_matcher EXPORT matcher
  FILE_SET HEADERS DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/switchyard
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/switchyard)
install(EXPORT matcher NAMESPACE Switchyard:: FILE SwitchyardConfig.cmake DESTINATION ${package})
write_basic_package_version_file(SwitchyardConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SwitchyardConfigVersion.cmake DESTINATION ${package})
