find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL COMPONENTS Crypto)
if(NOT OpenSSL_FOUND)
  message(STATUS "j2k: found no OpenSSL; j2k-conformance, its tests and the tests of real files are left out")
  return()
endif()

# Tables and digests, which the tests of real files use too.
add_library(j2k_conformance_support STATIC digest.cc table.cc)
target_link_libraries(j2k_conformance_support PUBLIC j2k_imageio PRIVATE OpenSSL::Crypto)

file(READ cases.tsv cases)
file(CONFIGURE OUTPUT built_in_cases.inc CONTENT "R\"tsv(@cases@)tsv\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.tsv)

add_executable(j2k-conformance cases.cc compare.cc main.cc report.cc run.cc)
target_include_directories(j2k-conformance PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(j2k-conformance PRIVATE j2k_conformance_support j2k::j2k CLI11::CLI11 nlohmann_json::nlohmann_json)
