if(NOT J2K_HAVE_CUDA)
  return()
endif()

j2k_add_test(templates
             SOURCES decoding_test.cc device_files_test.cc encoding_test.cc resident_test.cc reuse_test.cc routes.cc
                     stack_test.cc stacks.cc
                     ../encode/random_jobs.cc ../fuzz/heap.cc ../runtime/cuda_fixture.cc ../runtime/fixture.cc
             LIBRARIES j2k_codec_harness)
# The time goes in the library, and optimising the tests would only slow the build.
target_compile_options(templates PRIVATE -O0)
