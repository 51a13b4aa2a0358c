j2k_add_test(surfaces SOURCES surfaces_test.cc LIBRARIES j2k_forge)
