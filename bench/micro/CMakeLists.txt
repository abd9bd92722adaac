find_package(benchmark REQUIRED)
add_executable(switchyard-micro codec_bench.cpp matcher_bench.cpp ring_bench.cpp schema_bench.cpp)
target_link_libraries(switchyard-micro PRIVATE
  switchyard_allocator switchyard_session switchyard_catalog benchmark::benchmark_main)
