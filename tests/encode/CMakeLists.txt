if(NOT TARGET j2k_peers)
  return()
endif()

set(sources batch_test.cc blocks_test.cc boxes_test.cc budget_test.cc floats_test.cc options_test.cc
            pictures_test.cc quality_test.cc random_jobs.cc split_test.cc transcode_test.cc ../runtime/fixture.cc)
if(J2K_HAVE_CUDA)
  list(APPEND sources ../runtime/cuda_fixture.cc)
endif()
j2k_add_test(encode SOURCES ${sources} LIBRARIES j2k_codec_harness j2k_peers)
if(TARGET j2k_standin)
  j2k_register_test(encode-reverse-lanes encode J2K_STANDIN_LANES=reverse J2K_TEST_BACKEND=cuda)
  set_property(TEST encode-reverse-lanes APPEND PROPERTY ENVIRONMENT_MODIFICATION J2K_TEST_DATA=unset:)
endif()
