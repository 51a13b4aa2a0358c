if(NOT J2K_HAVE_CUDA)
  return()
endif()

j2k_add_test(templates
             SOURCES decoding_test.cc device_files_test.cc encoding_test.cc only_layer_test.cc resident_test.cc reuse_test.cc
                     routes.cc stack_test.cc stacks.cc
                     ../encode/random_jobs.cc ../fuzz/heap.cc ../runtime/cuda_fixture.cc ../runtime/fixture.cc
             LIBRARIES j2k_codec_harness)
if(J2K_SANITIZE MATCHES thread)
  # Clang's ThreadSanitizer keeps its own operator new. No case that is tagged [threads] counts allocations.
  target_link_options(templates PRIVATE LINKER:--allow-multiple-definition)
endif()
