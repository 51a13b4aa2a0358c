add_library(j2k_codec_harness STATIC harness.cc)
target_link_libraries(j2k_codec_harness PUBLIC j2k_forge j2k_test_support)

j2k_add_test(codec SOURCES codestream_list_test.cc colors_test.cc damage_test.cc fetching_test.cc files_test.cc
                           framing_test.cc mosaic_test.cc padding_test.cc partial_test.cc ranges_test.cc remote_test.cc
                           sources_test.cc streams_test.cc tile_parts_test.cc tolerance_test.cc
             LIBRARIES j2k_codec_harness)
j2k_add_test(kernels SOURCES block_kernels_test.cc pixel_kernels_test.cc plain_blocks_test.cc
                             simd_test.cc
             LIBRARIES j2k_codec_harness REVERSE_LANES)
if(TARGET j2k_peers)
  j2k_add_test(peers SOURCES peers_test.cc LIBRARIES j2k_codec_harness j2k_peers)
endif()
