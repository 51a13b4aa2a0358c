add_library(j2k_forge STATIC boxes.cc classic_encoder.cc codestream.cc ht_encoder.cc markers.cc packets.cc
                             parameters.cc picture.cc predict.cc random_spec.cc tile.cc transforms.cc)
target_include_directories(j2k_forge PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# The sanitizers' time is better spent on the library.
target_compile_options(j2k_forge PRIVATE -fno-sanitize=all)

# What follows reads pictures as the programs do.
if(NOT TARGET j2k_imageio)
  return()
endif()

add_library(j2k_peers STATIC peers.cc picture_files.cc)
target_link_libraries(j2k_peers PUBLIC j2k_forge PRIVATE j2k_imageio j2k_test_support)

j2k_add_test(forge SOURCES forge_test.cc LIBRARIES j2k_peers)
