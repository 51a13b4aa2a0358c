find_package(Catch2 REQUIRED)

add_subdirectory(support)
if(J2K_HAVE_CUDA)
  add_subdirectory(standin)
endif()

# ctest shows nothing of a suite that passes, so each skipped case goes to a log that is printed at the end.
set(J2K_SKIP_LOG ${PROJECT_BINARY_DIR}/skipped-tests.txt)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
     "file(WRITE \"${J2K_SKIP_LOG}\" \"\")\n"
     "set(CTEST_CUSTOM_POST_TEST \"sort -u \\\"${J2K_SKIP_LOG}\\\"\")\n")

# Registers one run of `target` with the variables in ARGN. Only ctest points a suite at the stand-in driver: started
# directly, the same program uses the machine's own.
function(j2k_register_test name target)
  add_test(NAME ${name} COMMAND ${target})
  set(environment J2K_TEST_SKIP_LOG=${J2K_SKIP_LOG} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 1200)
  if(TARGET j2k_standin)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION
                         "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:j2k_standin>")
  endif()
endfunction()

# j2k_add_test(<name> SOURCES ... [LIBRARIES ...] [ENVIRONMENT VARIABLE=value ...] [REVERSE_LANES])
#
# Builds the target <name> as bin/j2k-test-<name>. REVERSE_LANES runs its CUDA path a second time with the stand-in's
# lanes in reverse order, which is what shows some missing barriers.
function(j2k_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test REVERSE_LANES "" "SOURCES;LIBRARIES;ENVIRONMENT")
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME j2k-test-${name})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} j2k_objects j2k_test_main j2k_test_support)
  # A suite spends its time in the library, and optimising it would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  j2k_register_test(${name} ${name} ${test_ENVIRONMENT})
  if(TARGET j2k_standin)
    add_dependencies(${name} j2k_standin)
    if(test_REVERSE_LANES)
      j2k_register_test(${name}-reverse-lanes ${name} ${test_ENVIRONMENT} J2K_STANDIN_LANES=reverse
                        J2K_TEST_BACKEND=cuda)
    endif()
  endif()
endfunction()

foreach(folder adoption forge codec formats encode surfaces runtime templates tools fuzz)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
