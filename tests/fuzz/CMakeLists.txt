foreach(name filter packet broker frame)
  add_executable(fuzz_${name} ${name}_fuzz.cpp)
  target_link_libraries(fuzz_${name} PRIVATE switchyard_simulator)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

add_executable(fuzz_documents documents_fuzz.cpp)
target_link_libraries(fuzz_documents PRIVATE switchyard_rest)
target_link_options(fuzz_documents PRIVATE -fsanitize=fuzzer)
