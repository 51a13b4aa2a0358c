# j2k::formats, which is built on the public API of j2k::j2k.
if(J2K_BUILD_TOOLS OR J2K_BUILD_PYTHON OR J2K_BUILD_TESTS)
  set(required REQUIRED)
endif()
find_package(TIFF 4.5 ${required})  # Before 4.5, libtiff reports errors only to handlers of the whole process.
find_package(EXPAT ${required})
if(NOT TIFF_FOUND OR NOT EXPAT_FOUND)
  message(STATUS "j2k::formats is left out, since it needs libtiff 4.5 and Expat")
  return()
endif()

# The library's objects, which the tests link directly, beside j2k_objects.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(j2k_formats_objects OBJECT ${sources})
target_include_directories(j2k_formats_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(j2k_formats_objects PUBLIC absl::strings absl::function_ref EXPAT::EXPAT Threads::Threads TIFF::TIFF)

add_library(j2k_formats SHARED)
add_library(j2k::formats ALIAS j2k_formats)
target_link_libraries(j2k_formats PUBLIC j2k PRIVATE j2k_formats_objects)
target_link_options(j2k_formats PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
get_target_property(soversion j2k SOVERSION)
set_target_properties(j2k_formats PROPERTIES OUTPUT_NAME j2k-formats EXPORT_NAME formats INSTALL_RPATH $ORIGIN
                                             VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
