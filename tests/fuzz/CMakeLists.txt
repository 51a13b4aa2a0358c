if(NOT TARGET j2k_imageio)
  return()
endif()

add_library(j2k_fuzz_targets STATIC container_targets.cc decode_targets.cc encode_target.cc picture_target.cc seeds.cc
                                    ../formats/tiff_builder.cc)
target_link_libraries(j2k_fuzz_targets PUBLIC j2k_forge j2k_formats_objects j2k_imageio j2k_test_support)
# The time goes in the library, and optimising the tests would only slow the build.
target_compile_options(j2k_fuzz_targets PRIVATE -O0)

if(J2K_SANITIZE MATCHES fuzzer)
  # Coverage of the checks would only slow and mislead the search.
  target_compile_options(j2k_fuzz_targets PRIVATE -O1 -fno-sanitize=fuzzer-no-link)
  add_executable(j2k-fuzz fuzzer.cc)
  target_link_libraries(j2k-fuzz PRIVATE j2k_fuzz_targets j2k_objects j2k_test_main)
  # The TIFF builder refers to Catch2, whose runner has a main() too. That of libFuzzer comes first, and is kept.
  target_link_options(j2k-fuzz PRIVATE -fsanitize=fuzzer LINKER:--allow-multiple-definition)
  if(TARGET j2k_standin)
    add_dependencies(j2k-fuzz j2k_standin)
  endif()
else()
  j2k_add_test(hostile SOURCES heap.cc hostile_test.cc ../runtime/fixture.cc LIBRARIES j2k_fuzz_targets)
endif()
