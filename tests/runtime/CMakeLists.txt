set(sources batch_test.cc fixture.cc machine_test.cc memory_test.cc output_test.cc pools_test.cc read_files_test.cc
            soak_test.cc threads_test.cc)
if(J2K_HAVE_CUDA)
  list(APPEND sources capture_test.cc cuda_fixture.cc device_test.cc every_kernel_test.cc fault_test.cc
                      lifetime_test.cc locator_test.cc routing_test.cc standin_test.cc stream_test.cc)
endif()
j2k_add_test(runtime SOURCES ${sources} LIBRARIES j2k_forge)

if(TARGET j2k-bench)
  find_package(nlohmann_json REQUIRED)
  j2k_add_test(benchmark SOURCES bench_test.cc LIBRARIES j2k_forge nlohmann_json::nlohmann_json)
  target_compile_definitions(benchmark PRIVATE J2K_BENCH_VERIFIES=$<BOOL:${J2K_BENCH_VERIFIES}>)
  add_dependencies(benchmark j2k-bench)
  configure_file(${PROJECT_SOURCE_DIR}/bench/compare-builds ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/compare-builds COPYONLY)
endif()
