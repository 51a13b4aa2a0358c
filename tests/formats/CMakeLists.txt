file(GLOB sources CONFIGURE_DEPENDS *.cc)
j2k_add_test(formats SOURCES ${sources} LIBRARIES j2k_formats_objects j2k_forge)

add_test(NAME formats-exports COMMAND ${PROJECT_SOURCE_DIR}/tools/check-exports $<TARGET_FILE:j2k_formats>)
