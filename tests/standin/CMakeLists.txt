# A libcuda.so.1 that runs the real kernel sources on the host. It has a folder of its own, so that a program meets it
# only through LD_LIBRARY_PATH.
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(j2k_standin SHARED capture.cc devices.cc driver.cc kernel_table.cc lanes.cc memory.cc modules.cc queue.cc
                               streams.cc ${J2K_KERNEL_SOURCES})
target_include_directories(j2k_standin PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(j2k_standin SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(j2k_standin PRIVATE Boost::context)
target_link_options(j2k_standin PRIVATE LINKER:-z,nodelete LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/shared_memory.ld)
set_target_properties(j2k_standin PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/shared_memory.ld)

# Kernels run one at a time under the driver's lock, so ThreadSanitizer has nothing to find in them; and with no
# instrumented frame on a fiber it need not be told of the switches.
set(on_fibers -O2 -fno-sanitize=thread)
set(as_host_code -include ${CMAKE_CURRENT_SOURCE_DIR}/cuda_shim.h -fno-strict-aliasing -fno-math-errno -fno-plt
                 -Wno-unknown-pragmas $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
set_source_files_properties(${J2K_KERNEL_SOURCES} kernel_table.cc PROPERTIES LANGUAGE CXX
                            COMPILE_OPTIONS "${on_fibers};${as_host_code}")
# The scheduler is the hottest code here, and it writes over the red zones between shared arrays.
set_source_files_properties(lanes.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all;-fno-builtin;-fno-plt")
if(J2K_SANITIZE MATCHES address)
  target_compile_definitions(j2k_standin PRIVATE J2K_STANDIN_ASAN)
endif()
