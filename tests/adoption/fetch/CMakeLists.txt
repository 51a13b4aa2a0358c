# A program that takes j2k through FetchContent. A user would give GIT_REPOSITORY in place of SOURCE_DIR.
cmake_minimum_required(VERSION 3.22)
project(j2k_user LANGUAGES C CXX)

include(FetchContent)
cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
FetchContent_Declare(j2k SOURCE_DIR ${checkout})
FetchContent_MakeAvailable(j2k)

add_executable(round_trip ${j2k_SOURCE_DIR}/examples/round_trip.c)
target_link_libraries(round_trip PRIVATE j2k::j2k)
add_executable(read_region ${j2k_SOURCE_DIR}/examples/read_region.c)
target_link_libraries(read_region PRIVATE j2k::formats)
