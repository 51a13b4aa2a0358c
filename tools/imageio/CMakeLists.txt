find_package(absl REQUIRED)
find_package(EXPAT REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF REQUIRED)
pkg_check_modules(LCMS2 REQUIRED IMPORTED_TARGET GLOBAL lcms2)

# Picture files, for the programs. Whatever links this also links the library, or in a test its objects.
add_library(j2k_imageio STATIC byte_source.cc convert.cc file_access.cc file_handle.cc gml.cc metadata.cc
                               output_files.cc picture.cc picture_file.cc plain_encoders.cc plain_readers.cc
                               png_decoder.cc png_encoder.cc png_reader.cc position.cc profiles.cc raster.cc reader.cc
                               scanner.cc text.cc tiff_chunks.cc tiff_directory.cc tiff_encoder.cc tiff_handle.cc
                               tiff_metadata.cc tiff_pages.cc tiff_reader.cc unfinished_files.cc writer.cc)
target_include_directories(j2k_imageio PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(j2k_imageio PUBLIC absl::strings Threads::Threads PRIVATE EXPAT::EXPAT PkgConfig::LCMS2 PNG::PNG TIFF::TIFF)
