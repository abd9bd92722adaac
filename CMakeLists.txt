cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

project(Switchyard VERSION 0.1.0 LANGUAGES CXX)

# Another project that takes this one in, as by FetchContent, gets only the matcher.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_subdirectory(matcher)
  return()
endif()

option(SWITCHYARD_TESTS "Build the tests and the micro-benchmarks" ON)
option(SWITCHYARD_DPDK "Build the DPDK back end" ON)
option(SWITCHYARD_CONSOLE "Build the web console (needs Node.js and npm)" ON)
option(SWITCHYARD_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(SWITCHYARD_PCH "Precompile the common library headers" OFF)
option(SWITCHYARD_INCREMENTAL "Keep the HOT folders apart, and offer a program for each test file" OFF)
option(SWITCHYARD_WERROR "Treat warnings as errors" ON)
set(SWITCHYARD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Each folder compiles as one source, since most of a compiler's time goes on the headers that its
# files share. So two files of a folder may not have private names in common.
option(CMAKE_UNITY_BUILD "Compile each folder as one source" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(SWITCHYARD_WERROR)
  add_compile_options(-Werror)
endif()
if(SWITCHYARD_SANITIZE)
  add_compile_options(-O1 -fsanitize=${SWITCHYARD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SWITCHYARD_SANITIZE})
endif()
if(SWITCHYARD_SANITIZE MATCHES address)
  add_compile_definitions(SWITCHYARD_ADDRESS_SANITIZER)
endif()
if(SWITCHYARD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(SWITCHYARD_PCH)
  # Some libraries ask for -pthread, and a precompiled header must agree with all of its users.
  # A timestamp in it would go stale in ccache.
  add_compile_options(-pthread "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  # Without the first setting, ccache stores nothing that uses a precompiled header. Without the
  # second, it runs the preprocessor over all that the header was to save.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER
       env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(mimalloc REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(argon2 REQUIRED IMPORTED_TARGET libargon2)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(brotli REQUIRED IMPORTED_TARGET libbrotlidec)

include(scripts/targets.cmake)
switchyard_pch(switchyard_pch)

# Linked first, mimalloc replaces malloc and gives each thread a heap. Sanitizers bring their own.
add_library(switchyard_allocator INTERFACE)
if(NOT SWITCHYARD_SANITIZE)
  target_link_libraries(switchyard_allocator INTERFACE
    -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()

add_subdirectory(matcher)
add_subdirectory(dataplane)
add_subdirectory(bench)
add_subdirectory(control)
# DPDK brings compiler flags of its own, which the precompiled header does not have.
set_target_properties(switchyard_dpdk PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
if(SWITCHYARD_TESTS)
  enable_testing()
  if(NOT SWITCHYARD_SANITIZE)
    add_subdirectory(bench/micro)
  endif()
  add_subdirectory(tests)
endif()
