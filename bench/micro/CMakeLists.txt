find_package(benchmark REQUIRED)
add_executable(switchyard-micro matcher_bench.cpp)
target_link_libraries(switchyard-micro PRIVATE benchmark::benchmark_main switchyard_matcher switchyard_base)
