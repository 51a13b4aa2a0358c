# What a program outside the project relies on. tools/test-packages goes on to the installed packages and Python.
add_executable(c_api c_api_test.c)
set_target_properties(c_api PROPERTIES OUTPUT_NAME j2k-test-c_api C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api PRIVATE -pedantic)
target_compile_definitions(c_api PRIVATE J2K_HAVE_CUDA=$<BOOL:${J2K_HAVE_CUDA}>)
target_link_libraries(c_api PRIVATE j2k::j2k)
j2k_register_test(c_api c_api)
if(TARGET j2k_standin)
  add_dependencies(c_api j2k_standin)
endif()

add_test(NAME exports COMMAND ${PROJECT_SOURCE_DIR}/tools/check-exports $<TARGET_FILE:j2k>)
add_test(NAME check-layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-layers-test)
add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-docs ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER})
