add_library(j2k_forge STATIC boxes.cc classic_encoder.cc codestream.cc ht_encoder.cc markers.cc packets.cc
                             parameters.cc picture.cc predict.cc tile.cc transforms.cc)
target_include_directories(j2k_forge PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# The sanitizers' time is better spent on the library.
target_compile_options(j2k_forge PRIVATE -fno-sanitize=all)
