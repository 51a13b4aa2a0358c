# Part of the project's build, and also a project of its own that uses an installed j2k.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET j2k::j2k)
  project(j2k_examples LANGUAGES C CXX)
  find_package(j2k REQUIRED)
endif()

foreach(source capture_to_htj2k.cc ct_window.cc decode_one.cc decode_batches.cc round_trip.c)
  get_filename_component(example ${source} NAME_WE)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE j2k::j2k)
  set_target_properties(${example} PROPERTIES OUTPUT_NAME j2k-example-${example})
endforeach()

if(TARGET j2k::formats)
  add_executable(read_region read_region.c)
  target_link_libraries(read_region PRIVATE j2k::formats)
  set_target_properties(read_region PROPERTIES OUTPUT_NAME j2k-example-read_region)
endif()
