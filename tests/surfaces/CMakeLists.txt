j2k_add_test(surfaces SOURCES surfaces_test.cc LIBRARIES j2k_forge)
# The time goes in the library, and optimising the tests would only slow the build.
target_compile_options(surfaces PRIVATE -O0)
