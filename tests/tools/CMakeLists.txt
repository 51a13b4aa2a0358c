if(NOT J2K_BUILD_TOOLS)
  return()
endif()

find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)

add_library(j2k_tools_test_support STATIC pictures.cc)
target_link_libraries(j2k_tools_test_support PUBLIC j2k_imageio j2k_test_support PRIVATE PNG::PNG)

j2k_add_test(tools
             SOURCES cli_containers_test.cc cli_decode_test.cc cli_encode_test.cc cli_files_test.cc cli_floats_test.cc
                     cli_info_test.cc cli_metadata_test.cc cli_transcode_test.cc
                     convert_test.cc output_files_test.cc picture_file_test.cc png_reader_test.cc reader_test.cc
                     tiff_reader_test.cc writer_test.cc
             LIBRARIES j2k_tools_test_support j2k_forge nlohmann_json::nlohmann_json PkgConfig::LCMS2 PNG::PNG
                       TIFF::TIFF)
target_sources(tools PRIVATE verify_test.cc ${PROJECT_SOURCE_DIR}/tools/cli/verify.cc)
add_dependencies(tools j2k-cli)

# The rest needs the digests, and so OpenSSL.
if(NOT TARGET j2k-conformance)
  return()
endif()

target_sources(tools PRIVATE conformance_test.cc)
target_link_libraries(tools PRIVATE j2k_conformance_support)
add_dependencies(tools j2k-conformance)

# Real files from J2K_TEST_DATA, under the tags [conformance], [containers], [field], [floats] and [bench].
j2k_add_test(data SOURCES data.cc data_containers_test.cc data_field_test.cc data_floats_test.cc data_programs_test.cc
             LIBRARIES j2k_conformance_support j2k_tools_test_support)
add_dependencies(data j2k-cli j2k-conformance)
