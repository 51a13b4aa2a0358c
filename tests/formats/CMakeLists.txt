file(GLOB sources CONFIGURE_DEPENDS *.cc)
j2k_add_test(formats SOURCES ${sources} LIBRARIES j2k_formats_objects j2k_forge)
# The suite spends its time in the libraries, and optimising it would only slow the build.
target_compile_options(formats PRIVATE -O0)

add_test(NAME formats-exports COMMAND ${PROJECT_SOURCE_DIR}/tools/check-exports $<TARGET_FILE:j2k_formats>)
