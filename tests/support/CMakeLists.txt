add_library(j2k_test_support STATIC command.cc environment.cc files.cc skip.cc)
target_include_directories(j2k_test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(j2k_test_support PUBLIC J2K_HAVE_CUDA=$<BOOL:${J2K_HAVE_CUDA}>)
target_link_libraries(j2k_test_support PUBLIC Catch2::Catch2)

# Catch2 2 compiles its whole runner here. Unoptimised, that takes a third of the time.
add_library(j2k_test_main STATIC main.cc)
target_compile_options(j2k_test_main PRIVATE -O0 -fno-sanitize=undefined)
target_link_libraries(j2k_test_main PUBLIC j2k_test_support)
